"""Aim says what to change, and takes the zones that the user draws."""

import io
import re

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from edge_app.adapters.model_loader import make_analyser
from edge_app.core.frame import ColourFrame
from edge_app.formats.envelope import read_envelope
from edge_app.formats.exchange import View
from edge_app.service.preview import preview
from eigendoor_bench.harness.processes import until
from eigendoor_trainer.review.aiming import _advice_on, advice
from eigendoor_trainer.synthetic.scenes import Actor, Waypoint, doorway
from support.house import ANNA
from support.mjpeg_server import encoded


def standing(face_px=100, x=320):
    return next(doorway([Actor(ANNA, [Waypoint(time, x, 200, face_px) for time in (0, 9)])], 1))


SCENES = {
    "Well aimed": standing,
    "too small.*nearer": lambda: standing(26),
    "This will do.*80 px": lambda: standing(50),
    "left edge": lambda: standing(80, x=55),
    "No face is in view": lambda: next(doorway([], 1)),
    "upside down. Add 180": lambda: np.rot90(standing(), 2).copy(),
    "on its side. Add 90": lambda: np.rot90(standing()).copy(),
    "black.*lens cap": lambda: np.full((480, 640, 3), 4, np.uint8),
    "ignored zone": lambda: standing(x=560),
}


@pytest.mark.parametrize("words", SCENES)
def test_each_fault_gets_its_own_remedy(prior, words):
    analyser = make_analyser(prior)
    sent = preview(ColourFrame(SCENES[words](), 0), analyser, [[80, 0, 100, 100]]).encode()
    is_good, text = advice(View.read(read_envelope(io.BytesIO(sent))), analyser)
    assert re.search(words, text) and is_good == (words == "Well aimed")


def test_the_page_shows_the_advice_and_a_zone_that_is_drawn_over_a_face_ignores_it(
    start, stream, state, photos, review
):
    (stream.background,) = encoded([cv2.rotate(standing(), cv2.ROTATE_180)])
    daemon = start(stream.url, camera={"ignore": [[0, 0, 25, 100]]})
    until(lambda: daemon.status().get("camera_online"))
    page = review(photos, "--target", state)
    page.view("Aim")
    words, marks = page.page.locator("#advice"), page.page.locator("#marks")
    expect(words).to_contain_text("upside down")
    (stream.background,) = encoded([standing()])
    expect(marks.locator(".good")).to_have_text(re.compile(r"1\d\d px"))
    box, mouse = page.page.locator("#picture").bounding_box(), page.page.mouse
    assert page.page.evaluate("document.querySelector('#marks .zone').offsetWidth") == 160
    mouse.move(box["x"] + 0.7 * box["width"], box["y"] + 0.8 * box["height"])
    mouse.down()
    mouse.move(box["x"] + 0.3 * box["width"], box["y"] - 20)
    mouse.up()
    with page.slow_server("**/zones"):
        page.button("Ignore the new zone").dblclick()
    expect(words).to_contain_text("in an ignored zone")
    expect(marks.locator(".ignored")).to_have_count(1)
    expect(marks.locator(".good")).to_have_count(0)
    assert daemon.status()["drawn_zones"] == [[30, 0, 70, 80]]
    page.button("Watch zone 1 again").click()
    expect(words).to_contain_text("Well aimed")
    assert daemon.status()["drawn_zones"] == []
    daemon.close()
    expect(words).to_contain_text("the daemon is not running")


def test_the_picture_stays_in_its_place_as_the_advice_changes(photos, review):
    small = {"box": [0, 0, 30, 30], "size": 30, "flaw": ""}
    longest = _advice_on(small, (640, 480))[1]
    page = review(photos)
    page.view("Aim")
    for width in (360, 520, 700, 940, 1400):
        page.page.set_viewport_size({"width": width, "height": 800})
        heights = page.page.locator("#advice").evaluate(
            "(line, texts) => texts.map((text) => ((line.textContent = text), line.offsetHeight))", ["Good.", longest]
        )
        assert heights[0] == heights[1], width
