"""`make test-networks`: the published verifier and liveness networks, on real faces."""

import shutil

import cv2
import numpy as np
import pytest

from eigendoor_bench.harness.cli import frames_of, stills, train
from eigendoor_bench.harness.processes import until
from eigendoor_bench.protocol import draw_households, photos_of
from eigendoor_trainer.drawing.video_writer import writing_video
from support.cli import identify, run
from support.mjpeg_server import Stream, encoded

pytestmark = pytest.mark.usefixtures("published_networks")


def told(model, clip, *options):
    events = run("watch", model, "--source", clip, "--json", *options).lines
    return [event["name"] or event["reason"] or event["event_type"] for event in events]


@pytest.fixture(scope="module")
def signers(data, published_networks, tmp_path_factory):
    """A model of all but the last, each from their first clip, and everybody's clips."""
    clips = {folder.name: sorted(folder.iterdir()) for folder in sorted((data / "video" / "signers").iterdir())}
    people = {name: stills(own[0], tmp_path_factory.mktemp("stills")) for name, own in list(clips.items())[:-1]}
    return train(people, tmp_path_factory.mktemp("model")), clips


def test_one_photo_each_names_the_family_and_no_stranger(data, tmp_path):
    household = next(draw_households(photos_of(data, "orl"), 1, 5, 1))
    verdicts = identify(train(household.enrolled, tmp_path), *household.probes)
    own = [(path.parent.name, verdict[0]) for path, verdict in zip(household.probes, verdicts, strict=True)]
    family = [name == verdict for name, verdict in own if name in household.enrolled]
    assert sum(family) >= 0.9 * len(family)
    assert {verdict for name, verdict in own if name not in household.enrolled} <= {"unrecognised", "unclear"}


def test_real_visits_pass_for_real_and_a_stranger_gets_no_name(signers):
    model, clips = signers
    *family, stranger = (told(model, own[-1]) for own in clips.values())
    assert family == [[name] for name in list(clips)[:-1]] and stranger in (["unrecognised"], ["near_miss"])


def test_two_live_cameras_share_the_networks_and_each_tells_its_own_visitor(signers, start, state, closing):
    model, clips = signers
    shutil.copy(model, state / "model.eigen")
    member, *_, stranger = clips
    cameras = {name: (closing(Stream()), list(frames_of(clips[name][-1]))[::2]) for name in (member, stranger)}
    for stream, frames in cameras.values():
        (stream.background,) = encoded([np.full_like(frames[0], 128)])
    daemon = start([{"id": name, "source": stream.url} for name, (stream, _) in cameras.items()])
    until(lambda: all(stream.viewers for stream, _ in cameras.values()))
    for stream, frames in cameras.values():
        stream.queue.extend([stream.background] * 30 + encoded(frames))
    until(lambda: not any(stream.queue for stream, _ in cameras.values()))
    assert daemon.close() == 0
    told_at = sorted((event["camera"], event["name"]) for event in daemon.printed())
    assert told_at == [
        (member, member),
        (stranger, None),
    ]


def test_a_member_in_infrared_is_still_named(signers, tmp_path):
    model, clips = signers
    with writing_video(tmp_path / "grey.mp4", 30) as video:
        for frame in frames_of(clips["signerA"][-1]):
            video.write(cv2.cvtColor(frame[..., 2], cv2.COLOR_GRAY2BGR))
    assert told(model, tmp_path / "grey.mp4") == ["signerA"]


def test_the_demo_names_its_family(tmp_path):
    assert run("demo", tmp_path / "demo").code == 0


def test_cars_are_no_visitors_and_a_talking_head_is(data, signers):
    assert told(signers[0], data / "video" / "no_faces" / "highway.mp4") == []
    assert len(told(signers[0], data / "video" / "talking" / "pwij3p.mp4")) == 1
