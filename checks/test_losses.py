"""The losses on real tables, beside LightGBM and a Poisson GLM."""

from statistics import geometric_mean

import pytest

from checks import losses


@pytest.mark.slow
def test_boosting_is_within_a_hundredth_of_lightgbm(server):
    pairs = [losses.beside_lightgbm(server, case) for case in losses.CASES]
    assert geometric_mean(ours / theirs for ours, theirs in pairs) < 1.01, pairs


@pytest.mark.slow
def test_auto_rates_car_claims_about_as_well_as_a_glm(server):
    found = losses.car_claims(server)
    # The peer is told which numbers are categories, and chance alone moves them this far apart.
    assert found.deviance < 1.001 * found.glm_deviance
    assert found.total == pytest.approx(1, abs=0.03)
