"""The fixtures and steps that the checks of the pages share."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack

import pytest
from playwright.sync_api import Browser, Locator, Page, expect

from checks.chromium import chromium
from checks.proxy import behind_prefix
from checks.server import Server

PREFIX = "/tools/fitd"

Visit = Callable[..., Page]
expect.set_options(timeout=30_000)

at_root_and_behind_a_prefix = pytest.mark.parametrize(
    "prefix", ["", PREFIX], ids=["root", "prefix"]
)


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    with chromium() as launched:
        yield launched


@pytest.fixture
def prefix() -> str:
    """A check runs behind a prefix by default, since more can go wrong there."""
    return PREFIX


@pytest.fixture
def visit(browser: Browser, prefix: str) -> Iterator[Visit]:
    """Opens a server's pages. A console message or a request to another address fails the check.

    The browser logs each refusal, so a check states those that it causes, in order. One that stops
    the server or cuts a request off states `outages`.
    """
    context = browser.new_context()
    page = context.new_page()
    proxies = ExitStack()
    own: list[str] = []
    faults: list[str] = []
    expected: list[str] = []
    tolerated: list[str] = []
    page.on("request", lambda sent: None if is_own(sent.url) else faults.append(sent.url))
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))

    def is_own(address: str) -> bool:
        return address.startswith(("blob:", *own))

    def open_pages(
        server: Server, path: str = "/", refusals: tuple[int, ...] = (), outages: bool = False
    ) -> Page:
        url = proxies.enter_context(behind_prefix(server.url, prefix)) if prefix else server.url
        own.append(f"{url}/")
        expected.extend(f"responded with a status of {status}" for status in refusals)
        if outages:
            tolerated.extend(["net::ERR_", "status of 502", "status of 503"])
        page.goto(url + path)
        return page

    with proxies:
        yield open_pages
        context.close()
    faults = [fault for fault in faults if not any(words in fault for words in tolerated)]
    assert len(faults) == len(expected), faults
    assert all(words in fault for words, fault in zip(expected, faults, strict=True)), faults


def press(page: Page | Locator, name: str) -> None:
    page.get_by_role("button", name=name, exact=True).click()


def follow(page: Page, name: str) -> None:
    page.get_by_role("link", name=name, exact=True).click()


def sign_in(page: Page, key: str) -> None:
    page.get_by_label("Key", exact=True).fill(key)
    press(page, "Sign in")


def expect_plots(page: Page, *names: str) -> None:
    for name in names:
        picture = page.locator(f"[data-plot={name}] img")
        expect(picture).to_be_visible()
        assert picture.evaluate("image => image.naturalWidth") >= 280


def expect_no_sideways_scroll(page: Page) -> None:
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def drop(page: Page, name: str, content: str) -> None:
    """Lets a file go over the page."""
    script = """([name, content]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([content], name));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    page.evaluate(script, [name, content])


def choose(page: Page, label: str, option: str) -> None:
    """Picks from a list by the words that it shows."""
    page.get_by_label(label, exact=True).select_option(label=option)


def unfold(page: Page, title: str) -> None:
    page.locator("summary", has_text=title).click()


def expect_news(page: Page, words: str) -> None:
    """The page says what an action did, and has the focus there."""
    expect(page.get_by_role("status").filter(has_text=words)).to_be_focused()
