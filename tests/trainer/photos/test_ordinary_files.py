"""Ordinary folders and files work, or are refused with the cause."""

import re
import shutil

import pytest
from PIL import ExifTags, Image

from eigendoor_trainer.commands.demo import write_portraits
from eigendoor_trainer.synthetic.scenes import walk_up
from support.cli import STRANGER, identify, run, saved, snapshot, write_clip
from support.house import ANNA, BEN, ids_in


@pytest.mark.parametrize("beside", ["nothing", "other things"])
def test_a_folder_one_level_too_high_is_refused(photos, tmp_path, beside):
    if beside == "other things":
        saved(snapshot(STRANGER), tmp_path / "Downloads" / "a.jpg")
    assert run("train", tmp_path, "-o", tmp_path / "a.eigen").refused(f"{photos}: this holds several people's")


def test_one_persons_own_sub_folders_are_not_taken_for_people(tmp_path):
    for year in (2024, 2025, 2026):
        write_portraits(ANNA, tmp_path / "photos" / "Anna" / str(year), 2, seed=year)
    assert re.search("Anna +6 +0", run("train", tmp_path / "photos", "-o", tmp_path / "a.eigen").out)


def test_an_export_is_refused_at_every_level_and_a_bin_is_never_learned(house):
    export = house.root / "exported" / "Takeout" / "Google Photos"
    for folder in ("Photos from 2024", "Trash", "Anna"):
        saved(snapshot(ANNA), export / folder / "a.jpg")
    for level in (export, *export.parents[:2]):
        assert run("train", level, "-o", house.model).refused("photo export", "each person's album")
    for folder in ("Trash", "2024", "Anna/Recently Deleted"):
        write_portraits(STRANGER, house.photos / folder, 8)
    out = house.train().out
    assert "Trash: skipped, a bin" in out and "2024: skipped, a date" in out and re.search("Anna +5 +0", out)
    assert list(ids_in(house.model)) == ["Anna", "Ben", "Zoë"]


def test_folders_whose_names_look_the_same_are_one_person(house):
    (house.photos / "Anna").rename(house.photos / "O'Brien")
    for seed, name in enumerate(("O\u2019Brien", "O'Brien\u200e")):
        saved(snapshot(ANNA, seed=seed), house.photos / name / "a.jpg")
    assert re.search("O'Brien +7 +0", house.train().out)


def test_a_jpeg_with_no_end_marker_is_read(model_path, tmp_path):
    for progressive in (False, True):
        path = saved(snapshot(ANNA), tmp_path / "a.jpg", progressive=progressive, quality=90)
        path.write_bytes(path.read_bytes()[:-2])
        assert identify(model_path, path) == [["Anna"]]


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_photo_on_its_side_is_read_and_its_box_is_where_the_face_lies(model_path, tmp_path, degrees):
    upright = snapshot(ANNA).crop((0, 0, 420, 400))
    turned = saved(upright.rotate(degrees, expand=True), tmp_path / "turned.png")
    one, other = (
        line["faces"][0]
        for line in run("identify", model_path, saved(upright, tmp_path / "a.png"), turned, "--json").lines
    )
    mask, (x, y, width, height) = Image.new("L", upright.size), one["box"]
    mask.paste(255, (x, y, x + width, y + height))
    left, top, right, bottom = mask.rotate(degrees, expand=True).getbbox()
    assert other["name"] == "Anna" and other["box"] == pytest.approx([left, top, right - left, bottom - top], abs=2)


def test_the_real_ones_too(data, model_path):
    faults = (data / "faults" / name for name in ("no-end-marker.jpg", "sideways.jpg"))
    assert identify(model_path, *faults) == [["unrecognised"]] * 2


def test_a_raw_file_is_called_what_it_is_or_passed_over_beside_its_jpeg(house):
    for name in ("a.NEF", "b.tif", "1.dng"):
        thumbnail = snapshot(ANNA).resize((64, 80))
        saved(thumbnail, house.photos / "Anna" / name, format="TIFF", tiffinfo={ExifTags.Base.NewSubfileType: 1})
    out = house.train().out
    assert re.findall(r"(\S+): skipped, a camera's RAW file.*export it as JPEG", out) == ["Anna/a.NEF", "Anna/b.tif"]
    assert re.search("Anna +5 +2", out)


def test_a_short_video_enrols_a_person_and_does_not_outvote_anothers_photos(house):
    (house.photos / "Gran").mkdir()
    video = write_clip(house.photos / "Gran" / "hello.mp4", [walk_up(STRANGER, -1, 5)], 2)
    video.with_name("hello.mp4.json").touch()
    shutil.copy(video, house.photos / "Ben" / "party.MOV")
    out = house.train().out
    assert re.search(r"Gran +1 +0 +Gran/hello.mp4: used \d+ stills", out) and "Gran has 1" in out
    assert re.search(r"Ben +5 +1 +Ben/party.MOV: skipped", out)
    assert identify(house.model, saved(snapshot(BEN), house.root / "ben.png")) == [["Ben"]]
    assert identify(house.model, video / "still 9") == [["Gran"]]


def test_a_video_that_begins_with_nobody_in_view_is_not_said_to_have_no_face(house):
    write_clip(house.photos / "Ben" / "late.mp4", [walk_up(STRANGER, 0.5, 5)], 3)
    (reason,) = re.findall("late.mp4: skipped, (.*)", house.train().out)
    assert "no face" not in reason
