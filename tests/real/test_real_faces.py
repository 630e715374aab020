"""A quick sample of the benchmark's checks, on real photos and video."""

import shutil
import threading
from collections import Counter, defaultdict
from contextlib import closing

from edge_app.prior import PRIOR_PATH
from edge_app.service.active_model import ActiveModel
from edge_app.service.camera_worker import CameraWorker
from edge_app.service.problems import Problems
from edge_app.settings import CameraSettings
from edge_app.source import parse_source
from eigendoor_bench.accuracy.finding import doorway_labels, overlap
from eigendoor_bench.accuracy.learning import signers_folders
from eigendoor_bench.harness.cli import stills, train
from eigendoor_bench.protocol import Tally, draw_households, photos_of
from support.cli import identify, run


def names(model, clip):
    return [event["name"] or event["event_type"] for event in run("watch", model, "--source", clip, "--json").lines]


def test_every_form_of_one_photo_gives_the_same_person(data, tmp_path):
    forms = sorted((data / "formats" / "one_face").iterdir())
    model = train({"Her": [data / "formats" / "one_face" / "baseline.jpg"]}, tmp_path)
    assert identify(model, *forms) == [["Her"]] * 23
    assert run("identify", model, *(data / "formats" / "phone").iterdir()).code == 0


def test_strangers_from_the_familys_own_camera_are_not_named(data, tmp_path):
    tally = Tally()
    for index, household in enumerate(draw_households(photos_of(data, "orl"), 4)):
        model = train(household.enrolled, tmp_path / str(index))
        for probe, line in zip(
            household.probes, run("identify", model, *household.probes, "--json").lines, strict=True
        ):
            tally.add(household, probe, next((face["name"] for face in line["faces"]), None))
    assert tally.named >= 0.93 * tally.family  # the benchmark measures 96%; these 100 trials vary by 2
    assert tally.strangers_named <= 0.003 * tally.strangers
    assert tally.misnamed == 0


def test_the_built_in_network_sets_a_masked_photo_aside_and_calls_a_masked_face_unclear(data, tmp_path):
    her, model = data / "test" / "mfr2" / "CarrieLam", tmp_path / "home.eigen"
    shutil.copytree(her, tmp_path / "photos" / "Her", copy_function=shutil.copyfile)
    (tmp_path / "photos" / "Her").chmod(0o700)
    masked = sorted(her.glob("masked*"))
    assert run("train", tmp_path / "photos", "-o", model).out.count("dress alike") == len(masked) > 0
    assert [line["faces"][0]["reason"] for line in run("identify", model, *masked, "--json").lines] == [
        "covered"
    ] * len(masked)


def test_pets_and_rooms_are_not_people(data, model_path):
    verdicts = identify(model_path, *(data / "test" / "no_faces").iterdir())
    assert {verdict for faces in verdicts for verdict in faces} <= {"unclear", "unrecognised"}
    assert sum("unrecognised" in faces for faces in verdicts) <= 0.01 * len(verdicts)


def test_everyone_in_a_crowd_who_comes_close_is_announced_once(data, prior):
    """Each visit belongs to whichever person's labelled boxes its own boxes overlap most often."""
    labels = doorway_labels(data)
    source = CameraSettings(source=parse_source(str(data / "video" / "doorway.mp4")))
    events, overlaps = [], defaultdict(Counter)
    with closing(CameraWorker(source, ActiveModel(prior, "normal"), Problems(), unattended=False)) as worker:
        for step in worker.steps(threading.Event()):
            events += step.events
            for seen in worker.pipeline.faces_in_view() if step.frame else ():
                camera = worker.supervisor.camera
                began = camera.began
                boxes = labels[round((step.frame.time - began) * camera.fps)]
                overlaps[seen.visit].update(who for who, box in boxes.items() if overlap(seen.face.box, box) >= 0.3)
    unlabelled = [event for event in events if not overlaps[event.visit]]
    assert all(11.5 < event.crop.time - began < 13 for event in unlabelled), (
        "only the man behind the glass has no label"
    )
    assert len(unlabelled) <= 1
    events = [event for event in events if event not in unlabelled]
    announced = Counter(overlaps[event.visit].most_common(1)[0][0] for event in events)
    close = {who for boxes in labels.values() for who, (_, _, width, _) in boxes.items() if width >= 55}
    assert len(close) == 13 and close <= set(announced)
    assert set(announced.values()) == {1}
    assert {event.result.verdict for event in events} <= {"unrecognised", "unclear"}


def test_motion_without_a_face_is_no_event(data, model_path):
    assert [names(model_path, clip) for clip in (data / "video" / "no_faces").iterdir()] == [[], [], []]


def test_signers_are_named_in_other_clips_and_never_wrongly(data, tmp_path):
    clips = {folder.name: sorted(folder.iterdir()) for folder in (data / "video" / "signers").iterdir()}
    model = train({name: stills(own[0], tmp_path) for name, own in clips.items()}, tmp_path)
    announced = [(name, names(model, clip)) for name, own in clips.items() for clip in own[1:]]
    assert sum(name in events for name, events in announced) >= 13
    assert all(set(events) <= {name, "unrecognised", "unclear"} for name, events in announced)


def test_from_no_photos_the_signers_fall_into_few_folders_and_none_is_mixed(data, tmp_path):
    folders = signers_folders(data, tmp_path)
    assert len(folders) <= 8 and all(len(people) == 1 for people in folders)
    assert len(set().union(*folders)) == 5
    crops = sorted(tmp_path.glob("photos/_inbox/*/*"))
    assert identify(PRIOR_PATH, *crops) == [["unrecognised"]] * len(crops), "every crop can be enrolled"
