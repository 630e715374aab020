import contextlib

import pytest

from eigendoor_bench.harness.browser import chromium, reviewing
from support.review_page import ReviewPage


@pytest.fixture(scope="module")
def browser(program):
    with chromium(program("chromium")) as page:
        yield page.context.browser


@pytest.fixture
def review(browser):
    """Starts `eigendoor review`, and opens its page. No script on it may fail."""
    errors = []
    with contextlib.ExitStack() as stack:

        def opened(photos, *options, size=(1100, 1000)):
            address = stack.enter_context(reviewing(photos, *options))
            page = stack.enter_context(contextlib.closing(browser.new_page()))
            page.set_viewport_size({"width": size[0], "height": size[1]})
            page.set_default_timeout(60_000)
            page.on("pageerror", lambda error: errors.append(error))
            return ReviewPage(page, address)

        yield opened
    assert errors == []
