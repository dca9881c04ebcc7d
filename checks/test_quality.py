"""`auto`, given only a file and a target, beats the best of five peers on the whole."""

from statistics import geometric_mean

import pytest

from checks import quality
from checks.server import Server


@pytest.mark.slow
def test_auto_beats_the_best_peer(server: Server) -> None:
    ratios = {case.file: quality.measure(server, case).ratio for case in quality.CASES}
    assert geometric_mean(ratios.values()) < 0.98, ratios
