"""Masks and sunglasses, with the built-in network alone."""

import shutil

import cv2
import numpy as np
import pytest

from edge_app.adapters.model_loader import make_analyser
from eigendoor_bench.accuracy.copies import MASK, SUNGLASSES, harder_copy
from eigendoor_bench.harness.cli import frames_of
from support.cli import identify, run


@pytest.mark.parametrize("accessory", [MASK, SUNGLASSES])
def test_a_covered_face_is_unclear_and_its_photo_is_set_aside(data, prior, tmp_path, accessory):
    analyser, covered = make_analyser(prior), []
    for folder in sorted((data / "test" / "orl").iterdir())[:20]:
        photo = cv2.imread(str(min(folder.iterdir())))
        covered.append(tmp_path / f"{folder.name}.png")
        cv2.imwrite(
            str(covered[-1]), harder_copy(photo, analyser.looks(photo)[0].face, accessory, np.random.default_rng(0))
        )
    own = shutil.copytree(min((data / "test" / "orl").iterdir()), tmp_path / "photos" / "Anna")
    shutil.copy(covered[0], own / "covered.png")
    trained = run("train", tmp_path / "photos", "-o", tmp_path / "home.eigen")
    (line,) = (line for line in (trained.out + trained.err).splitlines() if "covered.png" in line)
    assert "dress alike" in line
    verdicts = identify(tmp_path / "home.eigen", *covered)
    assert verdicts.count(["unclear"]) >= 17 and ["Anna"] not in verdicts[1:]


def test_a_caller_in_a_mask_gives_an_event(data, model_path):
    events = run("watch", model_path, "--source", data / "faults" / "masked.mp4", "--json").lines
    assert [(event["event_type"], event["reason"]) for event in events] == [("unclear", "covered")]


def test_three_visitors_are_three_visits_and_a_portrait_is_none(data, model_path):
    def visits(clip):
        return {
            event["visit_id"] for event in run("watch", model_path, "--source", data / "faults" / clip, "--json").lines
        }

    assert len(visits("three-visitors.mp4")) in (3, 4)  # one of them comes twice
    assert visits("portrait-behind-door.mp4") == visits("clock.mp4") == set()


def test_a_face_printed_on_a_shirt_is_no_visitor(data, model_path):
    for clip in sorted((data / "video" / "signers" / "signerA").iterdir()):
        assert len({event["visit_id"] for event in run("watch", model_path, "--source", clip, "--json").lines}) == 1


def test_a_caller_who_hardly_moves_gives_an_event(data, model_path):
    assert len(run("watch", model_path, "--source", data / "video" / "talking" / "pwij3p.mp4", "--json").lines) == 1


def test_a_face_printed_on_a_shirt_is_no_face_in_a_photo(data, prior):
    analyser = make_analyser(prior)
    for clip in sorted((data / "video" / "signers" / "signerA").iterdir()):
        assert all(look.face.size < 100 for look in analyser.looks(next(frames_of(clip))))
