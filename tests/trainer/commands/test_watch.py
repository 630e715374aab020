import shutil

import cv2
import numpy as np

from edge_app.adapters.model_loader import open_model
from eigendoor_bench.harness.cli import frames_of
from eigendoor_trainer.drawing.overlay import COLOURS, MOTION
from eigendoor_trainer.drawing.video_writer import writing_video
from eigendoor_trainer.synthetic.scenes import FPS, Actor, Waypoint, doorway, walk_up
from support.cli import FAMILY, run


def test_the_demo_names_the_family_and_not_the_stranger(tmp_path):
    result = run("demo", tmp_path / "demo")
    events = [line.split()[1:3] for line in result.out.splitlines() if "(score" in line]
    assert events == [["known", "Anna"], ["unrecognised", "-"], ["known", "Ben"], ["known", "Zoë"]]
    assert len(list(frames_of(tmp_path / "demo" / "annotated.mp4"))) == 240


def test_the_demo_keeps_out_of_a_folder_with_other_things(photos):
    assert run("demo", photos.parent).refused("holds other things")


def test_events_carry_the_model_and_the_person(model_path, clip, tmp_path):
    awkward = shutil.copy(clip, tmp_path / "12:30 Tür.MP4")
    (event,) = run("watch", model_path, "--source", awkward, "--json").lines
    model = open_model(model_path)[0]
    assert (event["model_id"], event["person_id"], event["name"]) == (model.id, model.people[2].id, "Zoë")


def test_the_saved_video_is_private_and_shows_motion_and_a_name(model_path, clip, tmp_path):
    run("watch", model_path, "--source", clip, "--save", tmp_path / "out.mp4")
    before, after = (list(frames_of(path))[-1] for path in (clip, tmp_path / "out.mp4"))

    def pixels(picture, colour, within):
        return cv2.countNonZero(cv2.inRange(picture, np.array(colour) - within, np.array(colour) + within))

    assert pixels(before, COLOURS["known"], 30) == 0 and pixels(after, COLOURS["known"], 30) > 500
    assert pixels(after, MOTION, 90) > pixels(before, MOTION, 90) + 100
    assert (tmp_path / "out.mp4").stat().st_mode & 0o777 == 0o600


def test_saving_never_overwrites_the_source(model_path, clip):
    assert run("watch", model_path, "--source", clip, "--save", clip).refused("overwrite")


def test_a_door_is_replayed_with_its_rotation_and_zones(model_path, tmp_path):
    with writing_video(tmp_path / "a.mp4", FPS) as video:
        for picture in doorway(
            [
                Actor(FAMILY["Anna"], [Waypoint(0.3, 40, 200, 70), Waypoint(3, 170, 200, 70)]),
                walk_up(FAMILY["Ben"], 0.3, 9, x=500),
            ],
            3,
        ):
            video.write(cv2.rotate(picture, cv2.ROTATE_180))
    config = tmp_path / "door.toml"
    config.write_text(
        'camera_id = "porch"\n[camera]\nsource = "picamera"\nrotation = 180\nignore = [[0, 0, 40, 100]]\n'
        '[mqtt]\nhost = "broker"'
    )
    (event,) = run("watch", model_path, "--config", config, "--source", tmp_path / "a.mp4", "--json").lines
    assert (event["name"], event["camera"]) == ("Ben", "porch")
    assert run("watch", model_path).refused("--source", "--config")
