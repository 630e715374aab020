import base64
import io
import os
import re
import subprocess

import numpy as np
from PIL import Image

from eigendoor_trainer.commands.demo import write_portraits
from eigendoor_trainer.synthetic import scenes
from support.cli import FAMILY, STRANGER, run, saved, snapshot

HOSTILE = "<img src=x onerror=document.write(6*7)> {{ 6*7 }}"


def test_it_says_who_will_work_who_is_confused_and_what_to_add(photos, tmp_path):
    write_portraits(0.6 * FAMILY["Anna"] + 0.4 * STRANGER, photos / "Sister", 5)
    write_portraits(scenes.figure(7), photos / "Gran", 1)
    sections = run("evaluate", photos, "-o", tmp_path / "report.html").out.split("\n\n")
    about = {section.split(":")[0]: section for section in sections[1:]}
    assert re.match(r"Ben: named in (\d) of \1 photos", about["Ben"])
    assert "confused" not in about["Ben"]
    assert "May be confused with Sister" in about["Anna"]
    assert "Add 4 or more further photos" in about["Gran"]


def test_the_page_is_private_whole_in_itself_and_shows_names_as_text(photos, tmp_path, program):
    (photos / "Anna").rename(photos / HOSTILE)
    page = tmp_path / "report.html"
    assert run("evaluate", photos, "-o", page).code == 0
    flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--disable-component-update"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    command = [program("chromium"), *flags, "--dump-dom", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
    assert "<h2>&lt;img src=x onerror=document.write(6*7)&gt; {{ 6*7 }}</h2>" in dom
    sources = re.findall(r'<\w+ [^>]*(?:src|href)="([^"]*)', dom)
    assert len(sources) == 15 + 10  # the crops, the mean face and nine eigenfaces
    assert all(source.startswith("data:image/png") for source in sources)
    assert dom.count("<svg") == 3
    assert page.stat().st_mode & 0o777 == 0o600


def test_a_misfiled_photo_is_shown_with_its_sub_folder(photos, tmp_path):
    misfiled = snapshot(FAMILY["Ben"], seed=1)
    saved(misfiled, photos / "Anna" / "2026" / "beach.jpg")
    run("evaluate", photos, "-o", tmp_path / "report.html")
    (shown,) = re.findall(r'<div class="skipped">(.*?)</div>', (tmp_path / "report.html").read_text(), re.S)
    assert "Anna/2026/beach.jpg" in shown and "looks like Ben" in shown
    picture = Image.open(io.BytesIO(base64.b64decode(re.search('base64,([^"]*)', shown)[1])))
    assert np.abs(np.asarray(picture, float) - np.asarray(misfiled.resize(picture.size))).mean() < 5


def test_several_photos_of_mum_among_her_daughters_are_named_one_by_one(photos, tmp_path):
    write_portraits(0.5 * FAMILY["Anna"] + 0.5 * STRANGER, photos / "Liz", 5)
    for seed in range(3):
        saved(snapshot(FAMILY["Anna"], seed=seed), photos / "Liz" / f"mum{seed}.jpg")
    out = run("evaluate", photos, "-o", tmp_path / "report.html").out
    blamed = [line for line in out.splitlines() if re.search("looks like Anna|folder show Anna", line)]
    assert sorted(re.findall(r"\w+\.jpg", " ".join(blamed))) == ["mum0.jpg", "mum1.jpg", "mum2.jpg"]
