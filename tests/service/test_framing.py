"""A picture's true shape, on real faces."""

import itertools
import shutil
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from edge_app.adapters.model_loader import make_matcher, open_model
from edge_app.core.detection.motion import Motion
from edge_app.core.face import Face
from edge_app.core.frame import ColourFrame, with_aspect
from edge_app.prior import PRIOR_PATH
from edge_app.service.active_model import ActiveModel
from edge_app.service.framing import Framing
from edge_app.service.squeeze_trial import SqueezeTrial, Vote
from edge_app.settings import CameraSettings
from edge_app.source import parse_source
from eigendoor_bench.accuracy.squeeze import SIZES, squeezed_copy, watched
from eigendoor_bench.harness.cli import frames_of, stills, train
from support.cli import run


@pytest.fixture(scope="module")
def signers(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("signers")
    clips = {each.name: sorted(each.iterdir()) for each in (data / "video" / "signers").iterdir()}
    return train({name: stills(own[0], folder) for name, own in clips.items()}, folder)


@pytest.mark.parametrize("size", SIZES)
def test_a_squeezed_member_is_named_at_her_first_visit_and_once(data, signers, tmp_path, size):
    model, clip = open_model(signers)[0], data / "video" / "signers" / "signerD" / "sister.mkv"
    assert watched(model, clip) == (["signerD"], False)
    assert watched(model, squeezed_copy(clip, size, tmp_path / "a.mkv")) == (["signerD"], True)


def test_a_declared_shape_is_followed(data, signers):
    assert watched(open_model(signers)[0], data / "faults" / "squeezed.mp4") == (["signerB"], False)


def test_a_finding_is_said_and_remembered_and_one_key_overrides_it(data, signers, start, state):
    shutil.copy(signers, state / "model.eigen")
    clip = data / "faults" / "squeezed-undeclared.mp4"
    for words in ('now widened to 16:9. If that is wrong, set camera.aspect = "704:576"', "as its faces showed before"):
        daemon = start(clip)
        assert (daemon.process.wait(30), daemon.announced()) == (0, ["signerB"])
        assert words in daemon.log and daemon.log.count("widened") == 1
    for aspect, size in (("16:9", (576, 1024)), ("704:576", (576, 704))):
        daemon.configure(daemon.settings | {"camera": {"source": str(clip), "aspect": aspect}})
        run("watch", signers, "--config", daemon.config, "--save", state / "out.mp4")
        assert next(frames_of(state / "out.mp4")).shape[:2] == size


def test_no_true_face_votes_for_a_squeeze_however_it_is_turned(data, prior):
    analyser, matcher = open_model(PRIOR_PATH)[1], make_matcher(prior)
    photos = [*sorted(data.glob("test/pointing04/*/*"))[::12], *sorted(data.glob("test/cfp/*/*"))[::9]]
    votes = []
    for picture in map(cv2.imread, map(str, photos)):
        plain, trial = ColourFrame(picture, 0), SqueezeTrial(analyser)
        wide = with_aspect(plain, 4 / 3 * plain.size[0] / plain.size[1])
        for look in analyser.looks(picture)[:1]:
            votes += [trial.add(look.face, plain, plain, wide, matcher) for _ in range(3) if not trial.over]
    assert votes.count(Vote.TRUE) > 30 and votes.count(Vote.SQUEEZED) <= 1, "and it takes three different faces"


@pytest.fixture
def vote(prior, monkeypatch):
    """Has one visitor, who is a number, cast a vote. Returns whether the picture is then widened."""

    def cast(framing, who, choice):
        frame = ColourFrame(np.zeros((480, 640, 3), np.uint8), next(times))
        monkeypatch.setattr(SqueezeTrial, "add", lambda *_: choice)
        monkeypatch.setattr(SqueezeTrial, "embedding", np.eye(20)[who])
        seen = SimpleNamespace(faces=[Face(np.zeros((7, 2)))], motion=Motion(), judges=SimpleNamespace(matcher=None))
        framing.observe(frame, framing.apply(frame), seen, ActiveModel(prior, "normal"))
        return framing.apply(frame).size == (854, 480)

    times = itertools.count(0, 60)
    return cast


def framing_of(source, sums):
    return Framing(CameraSettings(source=parse_source(source)), sums)


def test_one_narrow_face_never_widens_a_picture_however_often_it_comes(vote):
    sums = {}
    for _ in range(4):  # restarts
        framing = framing_of("rtsp://cam/a", sums)
        assert not any(vote(framing, 0, Vote.SQUEEZED) for _ in range(5))
    assert [vote(framing, who, Vote.SQUEEZED) for who in (1, 2)] == [False, True]


def test_a_wrong_finding_is_undone_and_a_true_picture_then_stays_true(vote):
    framing = framing_of("rtsp://cam/a", sums := {})
    assert vote(framing, 0, Vote.MEMBER_IS_SQUEEZED) and vote(framing, 1, Vote.TRUE)
    assert not vote(framing, 0, Vote.MEMBER_IS_TRUE) and not vote(framing, 0, Vote.MEMBER_IS_TRUE)
    assert not vote(framing_of("rtsp://me:pw@cam/a", sums), 0, Vote.MEMBER_IS_SQUEEZED)
    assert vote(framing_of("rtsp://cam/b", sums), 0, Vote.MEMBER_IS_SQUEEZED)


@pytest.mark.parametrize("source", ["picamera", "/dev/video0"])
def test_a_camera_that_crops_is_never_widened(vote, source):
    assert not vote(framing_of(source, {}), 0, Vote.MEMBER_IS_SQUEEZED)
