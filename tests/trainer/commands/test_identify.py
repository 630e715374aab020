import os

import numpy as np
import pytest
from PIL import ExifTags, Image

from eigendoor_trainer.photos import extraction
from support.cli import FAMILY, STRANGER, identify, run, saved, snapshot

ANNA = snapshot(FAMILY["Anna"])


def test_one_line_a_file_in_order(model_path, tmp_path):
    files = [
        saved(snapshot(FAMILY["Zoë"], STRANGER), tmp_path / "two.jpg"),
        saved(Image.new("RGB", (1, 1)), tmp_path / "dot.png"),
        tmp_path / "gone.jpg",
        saved(ANNA.resize((64, 80)), tmp_path / "tiny.png"),
    ]
    result = run("identify", model_path, *files, "--json")
    assert result.refused("gone.jpg")
    assert [line["file"] for line in result.lines] == [str(file) for file in files]
    assert all(
        list(face) == ["box", "verdict", "name", "score", "reason"] for line in result.lines for face in line["faces"]
    )
    assert identify(model_path, *files) == [["Zoë", "unrecognised"], [], [], ["unclear"]]
    text = run("identify", model_path, *files).out.splitlines()
    assert [line.split(": ")[1] for line in text[1:]] == ["no face", "unreadable", "unclear (too small)"]


def test_the_graphs_are_loaded_once_a_thread_and_not_once_a_photo(model_path, tmp_path, monkeypatch):
    loaded, make_analyser = [], extraction.make_analyser
    monkeypatch.setattr(extraction, "make_analyser", lambda *given: loaded.append(given) or make_analyser(*given))
    count = os.cpu_count() + 1
    assert identify(model_path, *[saved(ANNA, tmp_path / "a.png")] * count) == [["Anna"]] * count
    assert len(loaded) < count


def on_its_side(path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    return saved(ANNA.transpose(Image.Transpose.ROTATE_90), path, exif=exif)


@pytest.mark.parametrize(
    "write",
    [
        lambda folder: on_its_side(folder / "a.JPG"),
        lambda folder: on_its_side(folder / "a.tiff"),
        lambda folder: on_its_side(folder / "a.webp"),
        lambda folder: saved(ANNA, folder / "a.HEIC"),
        lambda folder: saved(ANNA, folder / "a.avif"),
        lambda folder: saved(ANNA, folder / "really-a-png.jpg", format="PNG"),
        lambda folder: saved(ANNA.convert("CMYK"), folder / "a.jpg"),
        lambda folder: saved(Image.fromarray(np.asarray(ANNA.convert("L")).astype(np.uint16) * 257), folder / "a.png"),
    ],
)
def test_a_photo_is_read_as_a_viewer_shows_it(model_path, tmp_path, write):
    plain, other = run("identify", model_path, saved(ANNA, tmp_path / "plain.png"), write(tmp_path), "--json").lines
    assert [face["name"] for face in other["faces"]] == ["Anna"]
    assert other["faces"][0]["box"] == pytest.approx(plain["faces"][0]["box"], abs=4)


def test_what_is_transparent_is_not_seen(model_path, tmp_path):
    hidden = ANNA.convert("RGBA")
    hidden.putalpha(0)
    assert identify(model_path, saved(hidden, tmp_path / "a.png")) == [[]]


def test_a_small_face_in_fifty_megapixels_and_a_tight_crop(model_path, tmp_path):
    huge = Image.new("L", (8160, 6120), 150)
    huge.paste(ANNA, (7000, 5000))
    (face,) = run("identify", model_path, saved(huge, tmp_path / "huge.jpg"), "--json").lines[0]["faces"]
    x, y, width, height = face["box"]
    tight = saved(huge.crop((x + 4, y + 10, x + width - 4, y + height - 4)), tmp_path / "tight.png")
    assert (face["name"], identify(model_path, tight)) == ("Anna", [["Anna"]])


def test_a_photo_past_the_limit_is_refused_unread(model_path, tmp_path):
    (tmp_path / "bomb.pgm").write_bytes(b"P5 30000 30000 255 ")
    assert run("identify", model_path, tmp_path / "bomb.pgm").refused("250 megapixels")
