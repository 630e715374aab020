"""How long a spool takes to sync and to open, up to the default size, and how fast the page answers an action."""

import itertools
import math
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from playwright.sync_api import Page

from edge_app.adapters.jpeg import jpeg
from edge_app.formats.spool_entry import Entry
from edge_app.service.spool import BLOCK_BYTES
from edge_app.settings import SpoolSettings
from edge_app.storage.entry_store import EntryStore
from edge_app.storage.layout import SPOOL_FOLDER
from eigendoor_bench.context import Context
from eigendoor_bench.harness.browser import chromium, reviewing
from eigendoor_bench.harness.cli import eigendoor, table
from eigendoor_bench.harness.processes import program
from eigendoor_trainer.commands.demo import write_portraits
from eigendoor_trainer.synthetic.scenes import figure

SHARES = (0.25, 0.5, 1.0)
CROPS, CROP_PX = 5, 96  # small crops, so that the spool holds many
VISITORS, ACTIONS = 300, 40
MAX_ACTION_MS = 100

# From the click until the frame in which the page says what was done.
TIME_AN_ACTION = """() => {
  window.answered = new Promise((done) => addEventListener("click", ({ timeStamp }) => {
    const drawn = () => requestAnimationFrame(() => done(performance.now() - timeStamp));
    new MutationObserver(drawn).observe(document.getElementById("message"), { childList: true });
  }, { once: true }));
}"""


def full_spool(context: Context) -> None:
    if not (browser := program("chromium")):
        print("\nSkipped the full spool: it needs chromium.")
        return
    with chromium(browser) as page:
        runs = [_sync_and_open(context, share, page) for share in SHARES]
        columns = [
            "of the default spool",
            "visits",
            "crops",
            "visitors",
            "sync, s",
            "ms a crop",
            "to open, s",
        ]
        table("A full spool", columns, [row for row, _ in runs])
        table("The review page", ["", "result"], _actions(runs[-1][1], page))


def _sync_and_open(context: Context, share: float, page: Page) -> tuple[list[object], Path]:
    folder = context.folder()
    photos, store, size = folder / "photos", EntryStore(folder / "state" / SPOOL_FOLDER), 0
    for entry in _entries(context.data):
        size += math.ceil(len(entry.encode()) / BLOCK_BYTES) * BLOCK_BYTES
        if size > share * SpoolSettings().max_mb * 1e6:
            break
        store.write(entry)
    for seed in range(5):
        write_portraits(figure(seed), photos / f"person {seed}", 20)
    eigendoor("train", photos, "-o", folder / "home.eigen")
    visits, began = len(store.ids()), time.perf_counter()
    eigendoor("sync", folder / "state", "--photos", photos)
    synced = time.perf_counter()
    with reviewing(photos) as address:
        page.goto(address)
        page.locator(".card img").first.evaluate("image => image.decode()")
        opened = time.perf_counter()
    counts = [f"{count:,}" for count in (visits, visits * CROPS, len(os.listdir(photos / "_inbox")))]
    times = [f"{synced - began:.0f}", f"{1000 * (synced - began) / visits / CROPS:.1f}", f"{opened - synced:.1f}"]
    return [f"{share:.0%}", *counts, *times], photos


def _entries(data: Path) -> Iterator[Entry]:
    """Each of LFW's photos is a visit, so a few people come very often and most come once."""
    rng, sources = np.random.default_rng(0), sorted(data.glob("*/lfw/*/*"))
    for index in itertools.cycle(rng.permutation(len(sources))):
        photo, corners = np.asarray(cv2.imread(str(sources[index]))), rng.integers(10, 21, (CROPS, 2))
        crops = [jpeg(cv2.resize(photo[y : y + 220, x : x + 220], (CROP_PX, CROP_PX))) for x, y in corners]
        yield Entry(rng.bytes(8).hex(), "door", int(time.time() - 300 * index), "", 0.0, "", np.ones(512), crops)


def _actions(photos: Path, page: Page) -> list[list[str]]:
    """Of the full inbox, the visitors who came most often are kept. Every other action names one."""
    for folder in sorted(photos.glob("_inbox/*"), key=lambda each: -len(os.listdir(each)))[VISITORS + ACTIONS :]:
        shutil.rmtree(folder)
    with reviewing(photos) as address:
        with page.expect_response("**/suggestions"):
            page.goto(address)
        times = []
        for number in range(ACTIONS):
            card = page.locator(".card").first
            if number % 2:
                card.get_by_label("Name").fill(f"Caller {number}")
            page.wait_for_timeout(1000)  # as a user looks
            page.evaluate(TIME_AN_ACTION)
            card.get_by_role("button", name="to Caller" if number % 2 else "as a stranger").click()
            times.append(page.evaluate("answered"))
        began = time.perf_counter()
        page.click("#retrain")
        page.wait_for_selector("#task table", timeout=600_000)
        retrained = time.perf_counter() - began
    within = sum(each <= MAX_ACTION_MS for each in times)
    result = f"median {np.median(times):.0f} ms, worst {max(times):.0f}; {within} of {ACTIONS} within {MAX_ACTION_MS}"
    return [
        [f"from a click to its answer on the page, with {VISITORS} visitors or more", result],
        [f"then retrain on {len(list(photos.glob('[!_]*/*.jpg'))):,} pictures, and deploy", f"{retrained:.1f} s"],
    ]
