"""`eigendoor review` as its own process, and headless Chromium, for the tests and the benchmark."""

import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from playwright.sync_api import Page, sync_playwright


@contextmanager
def reviewing(photos: Path, *options: object) -> Iterator[str]:
    """The page's address."""
    with review_process(photos, *options) as (_, address):
        yield address


@contextmanager
def review_process(photos: Path, *options: object) -> Iterator[tuple["subprocess.Popen[bytes]", str]]:
    command = [sys.executable, "-m", "eigendoor_trainer", "review", "--no-browser", "--photos", photos, *options]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE) as process:
        try:
            yield process, next(iter(process.stdout or ())).decode().split()[1]
        finally:
            process.send_signal(signal.SIGTERM)


@contextmanager
def chromium(executable: str) -> Iterator[Page]:
    with sync_playwright() as playwright, closing(playwright.chromium.launch(executable_path=executable)) as browser:
        page = browser.new_page(viewport={"width": 1100, "height": 800})
        page.set_default_timeout(60_000)
        yield page
