"""A still H.264 stream is only sampled, and loses nobody by it."""

import http.server
import io
import itertools
import math
import threading
import time
from contextlib import suppress

import cv2
import numpy as np
import pytest

from edge_app.adapters.cameras import open_camera, skimming, stream
from edge_app.adapters.cameras.decoding import Decoder, open_input, plane_array
from edge_app.adapters.cameras.samples import Samples
from edge_app.adapters.model_loader import open_model
from edge_app.service import camera_worker
from edge_app.settings import CameraSettings
from edge_app.source import parse_source
from eigendoor_bench.harness.coding import CODINGS, FPS, Coded, Coding, Encoder
from eigendoor_bench.harness.playback import play
from eigendoor_bench.harness.processes import LOOPBACK, until
from eigendoor_trainer.synthetic.scenes import Actor, Waypoint, doorway
from support.cli import FAMILY

NOISY = CODINGS["noisy, 512 kbit/s"]
ROOM = next(doorway([], 1))


@pytest.fixture(autouse=True)
def any_machine(monkeypatch):
    monkeypatch.setattr(skimming, "MAX_CATCH_UP_S", math.inf)


def passing(still_before, moving, still_after):
    """So many frames each. A dark post crosses the room."""
    crossing = (cv2.rectangle(ROOM.copy(), (x, 150), (x + 60, 400), (30, 30, 30), -1) for x in range(0, 640, 20))
    return [*[ROOM] * still_before, *itertools.islice(crossing, moving), *[ROOM] * still_after]


def handed_on(coded, calm=lambda index: True):
    """The luma of each picture by its frame's index, and how many packets were decoded."""
    with open_input(io.BytesIO(b"".join(each.content for each in coded))) as file:
        decoder, decoded, pictures = Decoder(file.streams.video[0], "test", motion_vectors=True), [], {}
        decode, skimmer = decoder.decode, skimming.Skimmer(decoder, FPS)
        decoder.decode = lambda packet: decoded.append(packet) or decode(packet)
        for index, each in enumerate(coded):
            for picture, came in skimmer.pictures(each.packet(), index / FPS, calm(index)):
                assert round(came * FPS) > max(pictures, default=-1)
                pictures[round(came * FPS)] = plane_array(picture.planes[0]).copy()
        decoder.close()
    return pictures, len(decoded)


def are_true(pictures, coded):
    everything = handed_on(coded, lambda _: False)[0]
    return all(np.array_equal(picture, everything[index]) for index, picture in pictures.items())


@pytest.fixture(scope="module")
def still():
    """Keyframes at 0 and 60."""
    return Encoder(NOISY, 4).encode([ROOM] * 90)


@pytest.mark.parametrize("coding", CODINGS.values(), ids=CODINGS)
def test_a_still_scene_gives_its_keyframes_and_a_ticking_clock_does_not_count(coding):
    ticking = (cv2.putText(ROOM.copy(), f"12:00:{n // 5:02}", (20, 40), 0, 0.7, (255,) * 3, 2) for n in range(70))
    pictures, decoded = handed_on(coded := Encoder(coding, 4).encode(ticking))
    assert list(pictures) == [0, 60] and are_true(pictures, coded)
    assert decoded < len(coded) / 3


@pytest.mark.parametrize("options", [{}, {"x264-params": "ref=3:slices=4"}, {"profile": "baseline"}], ids=str)
@pytest.mark.parametrize("arrives", [3, 33])
def test_motion_between_two_keyframes_brings_every_true_picture_of_it(options, arrives):
    coded = Encoder(Coding(NOISY.noise, NOISY.options | options), 3).encode(passing(arrives, 8, 60 - arrives))
    pictures, _ = handed_on(coded)
    assert set(range(46)) <= set(pictures) and are_true(pictures, coded)
    assert max(pictures) == 45, "it skims again from the next keyframe"


def test_something_as_small_as_a_mouth_counts_away_from_the_clock():
    blinking = (cv2.circle(ROOM.copy(), (450, 220), 7, (30 + n * 70 % 140,) * 3, -1) for n in range(12))
    assert list(handed_on(Encoder(NOISY, 2).encode(blinking))[0]) == list(range(12))


@pytest.mark.parametrize("options", [{}, {"x264-params": "ref=16:weightp=0"}], ids=["wraps at 16", "wraps at 32"])
def test_packets_that_hold_nothing_are_not_decoded_and_a_later_one_still_is(options):
    scene = passing(70, 0, 0) + [cv2.putText(ROOM.copy(), "12:01", (20, 40), 0, 0.7, (255,) * 3, 2)] * 10
    coded = Encoder(Coding(0, {"crf": "30"} | options), 10).encode(scene + passing(0, 8, 0))
    assert handed_on(coded[:70])[1] <= 4
    assert list(handed_on(coded[:80])[0]) == [0], "the clock's packet is sampled, several wraps on, and does not count"
    assert list(handed_on(coded)[0]) == list(range(88))


@pytest.mark.parametrize(
    ("measures", "moves"),
    [([(1.5, 0)], False), ([(1.5, 0), (0.8, 0)], True), ([(2.5, 0)], True), ([(0, 1.1)], True)],
    ids=["noise that built up", "there afresh too", "beyond any noise", "vectors that agree"],
)
def test_a_sample_just_over_the_limit_is_tried_afresh_on_its_keyframe(still, monkeypatch, measures, moves):
    given = iter([(0, 0)] * 5 + measures)
    monkeypatch.setattr(Samples, "times_limits", lambda *_: next(given, (0, 0)))
    pictures, _ = handed_on(still)
    assert list(pictures) == list(range(61)) if moves else list(pictures) == [0, 60]


def test_pictures_come_again_as_soon_as_they_are_wanted(still):
    pictures, _ = handed_on(still, lambda index: index < 40)
    assert set(pictures) >= set(range(90)) and are_true(pictures, still)


@pytest.mark.parametrize(("limit", "value"), [("MAX_CATCH_UP_S", 0), ("MAX_KEPT_BYTES", 40_000)])
def test_no_more_is_put_off_than_can_soon_be_caught_up(still, monkeypatch, limit, value):
    monkeypatch.setattr(skimming, limit, value)
    assert set(range(60)) <= set(handed_on(still)[0])


def test_a_sample_that_gives_no_picture_ends_the_skimming(still):
    damaged = [*still[:3], Coded(b"\0\0\0\1\x09" + b"\xf0" * 20_000, False), *still[4:]]
    assert set(range(4, 60)) <= set(handed_on(damaged)[0])


def test_where_skimming_keeps_failing_it_costs_little():
    coded = Encoder(NOISY, 1).encode(passing(0, FPS, 0)) * 20
    pictures, decoded = handed_on(coded)
    assert len(pictures) == len(coded) and decoded < 1.05 * len(coded)


@pytest.mark.parametrize(
    ("codec", "options"),
    [
        ("libx264", {"x264-params": "bframes=2:b-adapt=0"}),
        ("libx264", {"x264-params": "intra-refresh=1"}),
        ("libx265", {"preset": "ultrafast", "x265-params": "log-level=none:pools=none"}),
    ],
    ids=["B-frames", "intra refresh", "H.265"],
)
def test_a_stream_that_cannot_be_sampled_is_decoded_in_full(codec, options):
    coded = Encoder(Coding(1, options), 1, codec).encode([ROOM] * 50)
    assert coded[FPS].is_keyframe
    assert set(range(FPS + 3, 45)) <= set(handed_on(coded, lambda index: index > 0)[0])


def test_a_caller_who_comes_and_goes_between_two_keyframes_is_named_as_soon(model_path, monkeypatch):
    monkeypatch.setattr(camera_worker, "CALM_AFTER_S", 1)
    route = [Waypoint(at, x, 200, 100) for at, x in ((0.1, -100), (0.5, 160), (1.4, 170), (1.8, -100))]
    encoder = Encoder(NOISY, 2)
    coded = encoder.encode([ROOM] * 4 * FPS) + encoder.encode(doorway([Actor(FAMILY["Ben"], route)], 4))
    full, skimmed = (play(open_model(model_path)[0], coded, may_skim) for may_skim in (False, True))
    assert skimmed.skimmed[4 * FPS + 1] and not any(full.skimmed)
    assert not any(skimmed.skimmed[5 * FPS : 7 * FPS]), "a keyframe just after a visit starts no skimming"
    assert [event.result.name for _, event in skimmed.events] == ["Ben"]
    assert skimmed.events[0][1].time - skimmed.began <= full.events[0][1].time - full.began + 0.5


def test_a_live_stream_stays_online_while_it_is_skimmed_and_then_gives_the_frames_before_the_motion(closing):
    coded, move = Encoder(NOISY, 10).encode(passing(45, 20, 0)), threading.Event()

    class Camera(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
            with suppress(OSError):
                for each in itertools.chain(
                    itertools.chain.from_iterable(iter(lambda: move.is_set() or coded[:FPS], True)),
                    itertools.cycle(coded),
                ):
                    self.wfile.write(each.content)
                    time.sleep(1 / FPS)

    with http.server.ThreadingHTTPServer((LOOPBACK, 0), Camera) as server:
        threading.Thread(target=server.handle_request).start()
        camera = closing(open_camera(CameraSettings(source=parse_source(f"http://{LOOPBACK}:{server.server_port}/"))))
        until(lambda: camera.take(-math.inf, calm=True))
        until(lambda: camera.take(-math.inf, calm=True) is None)
        move.set()
        frames = [until(lambda: camera.take(-math.inf, calm=True))]
        while cv2.absdiff(frames[-1].grey, frames[0].grey).max() < 60:
            frames.append(until(lambda: camera.take(frames[-1].time + 0.1, calm=True)))
    assert not camera.waiting
    assert len(frames) > 10 and frames[-1].time - frames[-2].time < 0.5
    assert all(later.time >= earlier.time + 0.1 for earlier, later in itertools.pairwise(frames))


def test_the_frames_that_come_during_a_catch_up_keep_their_times_and_are_not_dropped(closing, monkeypatch):
    monkeypatch.setattr(stream, "WAITED_S", math.inf)
    content = b"".join(each.content for each in Encoder(NOISY, 10).encode(passing(3, 30, 0)))

    class Camera(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + content)

    with http.server.ThreadingHTTPServer((LOOPBACK, 0), Camera) as server:
        threading.Thread(target=server.handle_request).start()
        source = parse_source(f"http://{LOOPBACK}:{server.server_port}/")
        camera = closing(stream.Stream(CameraSettings(source=source), {}))
        while camera.buffers:
            camera.advance(calm=True)
        time.sleep(1)
        times = []
        while camera.advance(calm=False) and not camera.buffers and len(times) < 15:
            times.append(camera.frame(math.inf).time)
    assert np.diff(times[-6:]) == pytest.approx([1 / camera.fps] * 5) and len(times) == 15
