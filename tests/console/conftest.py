"""Chromium, on the console of a real server. SHIWAKE_CHROMIUM names it, if it is not on PATH."""

import os
import shutil
from collections.abc import Callable, Iterator

import pytest
from playwright.sync_api import Browser, ConsoleMessage, Page, expect, sync_playwright

from harness import Server
from harness.system import PATIENCE

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="package")
def browser() -> Iterator[Browser]:
    program = shutil.which(os.environ.get("SHIWAKE_CHROMIUM", "chromium"))
    assert program, "these tests need Chromium"
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        with playwright.chromium.launch(executable_path=program, args=flags) as browser:
            yield browser


@pytest.fixture
def page(browser: Browser) -> Iterator[Page]:
    """A test fails if its page throws, breaks its security policy, or asks another host."""
    faults: list[str] = []
    urls: list[str] = []

    def note(message: ConsoleMessage) -> None:
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE * 1000)
        page = context.new_page()
        page.on("console", note)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda request: urls.append(request.url))
        yield page
    assert faults == []
    assert [url for url in urls if not url.startswith("http://127.0.0.1:")] == []


@pytest.fixture
def console(page: Page) -> Callable[[Server], Page]:
    """Opens a server's console, and waits until its tail is watching."""

    def visit(server: Server) -> Page:
        page.goto(f"{server.url}/console")
        expect(page.locator("#connection")).to_have_text("Connected")
        return page

    return visit
