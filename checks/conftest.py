"""Servers for the checks. Each is the real binary, with a data folder of its own."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from secrets import token_urlsafe
from typing import Any

import pytest

import fitd
from checks.server import Server

pytest_plugins = ["checks.browser"]


@pytest.fixture(scope="session")
def server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    """An open server that the checks share, so none may stop it or make a key on it."""
    with Server(tmp_path_factory.mktemp("shared")) as shared:
        yield shared


@pytest.fixture(scope="session")
def client(server: Server) -> Iterator[fitd.Client]:
    """The Python package's client of the shared server."""
    with fitd.connect(server.url) as connected:
        yield connected


@pytest.fixture
def start_server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Callable[..., Server]]:
    """Starts empty servers that end with the check. It takes what `Server` does, but the folder."""
    with ExitStack() as running:

        def start(*arguments: str, **options: Any) -> Server:
            folder = tmp_path_factory.mktemp("server")
            return running.enter_context(Server(folder, *arguments, **options))

        yield start


@pytest.fixture
def empty_server(start_server: Callable[..., Server]) -> Server:
    return start_server()


@pytest.fixture
def keyed_server(start_server: Callable[..., Server]) -> Server:
    """An empty server that needs a key; its admin key is `.key`."""
    return start_server(key=token_urlsafe(32))
