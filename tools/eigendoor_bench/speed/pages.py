"""How long each view of the review page takes to fill, and how fast it answers an action."""

from functools import partial
from pathlib import Path

import numpy as np
from playwright.sync_api import Page

from eigendoor_bench.harness.browser import chromium, review_process
from eigendoor_bench.speed.costs import Rows, of_request

ACTIONS, MAX_ACTION_MS = 40, 100
LOOK_MS = 700  # between two actions: a button that has just moved is held for half a second
PATIENCE_MS = 600_000
# What each view shows once it is ready.
VIEWS = {
    "announced": ".lead p",
    "timeline": "#days img",
    "people": ".photos img",
    "doors": "#door-list > *",
    "aim": "#picture img",
}

# From the click until the frame in which the page says what was done.
TIME_AN_ACTION = """() => {
  window.answered = new Promise((done) => addEventListener("click", ({ timeStamp }) => {
    const drawn = () => requestAnimationFrame(() => done(performance.now() - timeStamp));
    new MutationObserver(drawn).observe(document.getElementById("message"), { childList: true });
  }, { once: true }));
}"""


def pages(browser: str, photos: Path) -> Rows:
    """The CPU and the memory are the server's."""
    with chromium(browser) as page, review_process(photos) as (process, address):
        page.set_default_timeout(PATIENCE_MS)
        with page.expect_response("**/suggestions") as suggested:
            page.goto(address, wait_until="commit")
            yield "review: Visitors", of_request(process, partial(_shown, page, ".card img"))
            yield "review: its suggestions", of_request(process, lambda: suggested.value)
        yield "visitors in the inbox", page.locator('nav a[href="#visitors"] span').inner_text()
        for view, sign in VIEWS.items():
            yield f"review: {view.capitalize()}", of_request(process, partial(_open, page, view, sign))
        _open(page, "visitors", ".card img")
        yield "review: from a click to its answer, ms", _actions(page)
        yield "review: Retrain and deploy", of_request(process, partial(_retrain, page))


def _open(page: Page, view: str, sign: str) -> None:
    page.click(f'nav a[href="#{view}"]')
    _shown(page, f"[data-view={view}] {sign}")


def _shown(page: Page, selector: str) -> None:
    page.wait_for_selector(selector)
    page.locator(selector).first.evaluate("node => node.decode?.().catch(() => {})")


def _actions(page: Page) -> str:
    """Every other one names a visitor. Those who came most often are first."""
    times = []
    for number in range(ACTIONS):
        card = page.locator(".card").first
        if number % 2:
            card.get_by_label("Name").fill(f"Caller {number}")
        page.wait_for_timeout(LOOK_MS)
        page.evaluate(TIME_AN_ACTION)
        card.get_by_role("button", name="to Caller" if number % 2 else "as a stranger").click()
        times.append(page.evaluate("answered"))
    slow = sum(each > MAX_ACTION_MS for each in times)
    return f"median {np.median(times):.0f}, worst {max(times):.0f}; {slow} of {ACTIONS} over {MAX_ACTION_MS}"


def _retrain(page: Page) -> None:
    page.click("#retrain")
    page.wait_for_selector("#task table, #task.question")
    if page.locator("#task.question").count():
        page.click("#task .danger")
        page.wait_for_selector("#task table")
