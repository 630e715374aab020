"""The commands and the daemon with a verifier and liveness, through real graphs."""

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest

from edge_app.adapters.model_loader import make_pipeline, open_model
from edge_app.cli import main
from edge_app.core.arrays import l2_normalise
from edge_app.core.frame import ColourFrame
from edge_app.storage.entry_store import EntryStore
from edge_app.storage.layout import NETWORKS_FILE
from eigendoor_bench.harness.processes import until
from eigendoor_trainer.drawing import plots
from eigendoor_trainer.drawing.video_writer import writing_video
from eigendoor_trainer.networks import networks_path
from eigendoor_trainer.synthetic import scenes
from support.cli import FAMILY, STRANGER, frames_folder, identify, run, saved, snapshot
from support.stand_in_networks import LENGTH, on_a_screen, stand_in_networks

ANNA = FAMILY["Anna"]
RELEASED = Path(__file__).parents[1] / "formats" / "format-1" / "home.eigen"


def walking_up(person):
    return scenes.doorway([scenes.walk_up(person, 0.1, 5)], 3)


def watched(model, pictures, clip, *options):
    with writing_video(clip.with_suffix(".mp4"), scenes.FPS) as video:
        for picture in pictures:
            video.write(picture)
    events = run("watch", model, "--source", clip.with_suffix(".mp4"), "--json", *options).lines
    return [event["name"] or event["reason"] or event["event_type"] for event in events]


def test_the_model_is_one_file_that_needs_nothing_installed(verified, tmp_path):
    networks_path().unlink()
    model = open_model(verified)[0]
    assert (model.format, model.recipe.verifier.graph) == (2, stand_in_networks().verifier.graph)
    photo = saved(snapshot(ANNA, STRANGER, FAMILY["Ben"]), tmp_path / "three.jpg")
    assert identify(verified, photo) == [["Anna", "unrecognised", "Ben"]]


def test_train_and_deploy_say_when_retraining_would_gain(verified, model_path, photos, tmp_path):
    def advice(*command):
        result = run(*command)
        assert result.code == 0
        return "".join(line for line in (result.out + result.err).splitlines() if "Train again" in line)

    assert "installed networks" in advice("deploy", model_path, tmp_path / "one")
    assert "earlier release" in advice("deploy", RELEASED, tmp_path / "two")
    assert "earlier release" in advice("train", photos, "--prior", RELEASED, "-o", tmp_path / "new.eigen")
    assert not advice("deploy", verified, tmp_path / "three")


def test_explain_draws_both_stages_and_cuts_no_title_off(verified, tmp_path, monkeypatch):
    figures, save = [], plots.save
    monkeypatch.setattr(plots, "save", lambda figure, path: (save(figure, path), figures.append(figure)))
    photo = saved(snapshot(ANNA), tmp_path / "anna.jpg")
    assert run("explain", verified, photo, "-o", tmp_path / "out.png").out.startswith("Known: Anna")
    (figure,) = figures
    assert {"stage 1", "stage 2"} <= {axes.get_title().partition(":")[0] for axes in figure.axes}
    assert max(axes.title.get_window_extent().x1 for axes in figure.axes) < figure.bbox.x1


def test_a_screen_gets_no_name_unless_liveness_is_off_or_it_is_a_photo(verified, tmp_path):
    shown = [on_a_screen(picture) for picture in walking_up(ANNA)]
    assert watched(verified, walking_up(ANNA), tmp_path / "real") == ["Anna"]
    assert watched(verified, shown, tmp_path / "screen") == ["flat"]
    assert watched(verified, shown, tmp_path / "off", "--no-liveness") == ["Anna"]
    assert identify(verified, frames_folder(tmp_path / "photo", shown[-1:]) / "0000.jpg") == [["Anna"]]


@pytest.mark.parametrize("tint", [(1, 1, 1), (1.3, 0.9, 0.6)], ids=["grey", "infrared's cast"])
def test_the_family_is_named_at_night(verified, tmp_path, tint):
    night = (cv2.convertScaleAbs(picture.mean(axis=2, keepdims=True) * tint) for picture in walking_up(ANNA))
    assert watched(verified, night, tmp_path / "night") == ["Anna"]


def test_faces_are_followed_while_a_slow_verifier_works(verified):
    pipeline, done = make_pipeline(open_model(verified)[0], run=ThreadPoolExecutor(1).submit), threading.Event()
    features = pipeline.judges.verifier.features
    pipeline.judges.verifier.features = lambda *look: done.wait(60) and features(*look)
    crossing = scenes.Actor(ANNA, [scenes.Waypoint(0.1, 80, 200, 90), scenes.Waypoint(4, 560, 200, 90)])
    events, places = [], []
    for index, picture in enumerate(scenes.doorway([crossing], 3.5)):
        events += pipeline.step(ColourFrame(picture, index / scenes.FPS))
        places += [(seen.visit, seen.face.centre.real) for seen in pipeline.faces_in_view()]
    done.set()
    assert events == [] and places[-1][1] - places[0][1] > 300
    assert [(event.visit, event.result.name) for event in pipeline.finish()] == [(places[0][0], "Anna")]
    assert len({visit for visit, _ in places}) == 1


def test_the_daemon_names_spools_a_stranger_and_never_spools_a_screen(verified, start, state, stream, broker, listener):
    verified.replace(state / "model.eigen")
    start(stream.url, broker.port)
    until(lambda: listener.latest("camera") == "online")
    stream.play(map(on_a_screen, scenes.doorway([scenes.walk_up(ANNA, 1, 5)], 4)))
    stream.play(scenes.doorway([], 2))
    stream.visit(STRANGER, 3)
    until(EntryStore(state / "spool").ids, 40)
    assert [(event["event_type"], event["reason"]) for event in listener.events()] == [
        ("unclear", "flat"),
        ("unrecognised", None),
    ]
    assert [path.stem[:8] for path in state.glob("spool/*.visit")] == [listener.events()[1]["visit_id"]]


def test_a_device_with_no_model_uses_its_own_networks(start, state, stream, broker, listener):
    (state / "model.eigen").unlink()
    (state / NETWORKS_FILE).write_bytes(stand_in_networks().encode())
    daemon = start(stream.url, broker.port)
    until(lambda: listener.latest("camera") == "online")
    stream.visit(STRANGER, 3)
    spool = EntryStore(state / "spool")
    (entry,) = until(spool.ids, 40)
    assert len(spool.read(entry).mean_embedding) == LENGTH
    assert "ms for the verifier's look" in run("doctor", "--config", daemon.config, main=main).out


def test_a_dim_photo_is_brightened_for_the_verifier(verified):
    analyser, photo = open_model(verified)[1], scenes.portrait(FAMILY["Anna"], np.random.default_rng(1))
    face = analyser.looks(photo)[0].face
    bright, dim = (analyser.verifier.features(each, face) for each in (photo, photo // 4))
    assert l2_normalise(bright) @ l2_normalise(dim) > 0.8
