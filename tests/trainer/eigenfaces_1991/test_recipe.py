"""`--recipe 1991` through the same commands as any model, `explain`, and `paper`."""

import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image

from edge_app.adapters.model_loader import make_analyser, open_model
from edge_app.core.matching.matcher import Person
from edge_app.formats.model import encode
from eigendoor_trainer.eigenfaces_1991.fit import SINGLE_PERSON_DISTANCE, fit, portrait
from eigendoor_trainer.photos.image_io import read_photo
from eigendoor_trainer.review.doors import Doors
from eigendoor_trainer.review.retraining import Order, Retraining
from eigendoor_trainer.synthetic.scenes import walk_up
from support.cli import FAMILY, STRANGER, identify, run, saved, snapshot, write_clip

ANNA, BEN = FAMILY["Anna"], FAMILY["Ben"]


@pytest.fixture
def model_1991(photos):
    assert run("train", photos, "-o", photos.with_name("1991.eigen"), "--recipe", "1991", "--eigenfaces", 12).code == 0
    return photos.with_name("1991.eigen")


def test_the_model_has_no_neural_finder_and_as_many_eigenfaces_as_asked(model_1991):
    assert [name for name in zipfile.ZipFile(model_1991).namelist() if name.endswith("tflite")] == ["face_space.tflite"]
    model = open_model(model_1991)[0]
    assert (model.recipe.space.eigenfaces.shape, encode(model)) == ((12, 1024), model_1991.read_bytes())


def test_the_four_outcomes(model_1991, tmp_path):
    stripes = Image.fromarray(np.tile(np.repeat(np.uint8([40, 200]), 9), (200, 11)))
    pictures = [
        snapshot(ANNA),
        snapshot(BEN).rotate(25, Image.BICUBIC),
        snapshot(STRANGER),
        stripes,
        Image.new("L", (99, 9)),
    ]
    files = [saved(picture, tmp_path / f"{index}.png") for index, picture in enumerate(pictures)]
    assert identify(model_1991, *files) == [["Anna"], ["Ben"], ["unrecognised"], [], []]


def test_a_household_of_one_photo(tmp_path):
    photo = saved(snapshot(ANNA), tmp_path / "photos" / "Anna" / "a.png")
    assert run("train", tmp_path / "photos", "-o", tmp_path / "a.eigen", "--recipe", "1991").code == 0
    her, other = identify(tmp_path / "a.eigen", photo, saved(snapshot(STRANGER), tmp_path / "b.png"))
    assert her == ["Anna"] and "Anna" not in other


def test_it_learns_through_the_loop_and_forgets_by_retraining(model_1991, photos, state, start, tmp_path):
    def announced(person):
        daemon = start(write_clip(tmp_path / "clip.mp4", [walk_up(person, 0, 5)], 3))
        assert daemon.process.wait(60) == 0
        return daemon.announced()

    run("deploy", model_1991, state)
    assert (announced(ANNA), announced(STRANGER)) == (["Anna"], ["unrecognised"])
    run("sync", state, "--photos", photos)
    (photos / "_inbox" / "visitor-1").rename(photos / "Postman")
    before, doors = open_model(model_1991)[0], Doors(photos, model_1991, [str(state)], None)
    assert Retraining(doors, Order(), lambda *_: None).run().title == "Retrained and deployed"
    after = open_model(state / "model.eigen")[0]
    assert after.recipe.space.eigenfaces.shape == (12, 1024) and not np.allclose(
        after.recipe.space.mean_face, before.recipe.space.mean_face
    )
    assert announced(STRANGER) == ["Postman"]
    assert run("forget", "Postman", "--photos", photos, "--yes").code == 0
    assert open_model(state / "model.eigen")[0].id == open_model(model_1991)[0].id == before.id


def test_each_characteristic_view_is_a_class(data, tmp_path):
    person = min((data / "train" / "pointing04").iterdir())
    (tmp_path / "photos" / "A").mkdir(parents=True)
    for path in person.glob("person??1??+0[+-]*"):
        shutil.copy(path, tmp_path / "photos" / "A")
    assert run("train", tmp_path / "photos", "-o", tmp_path / "a.eigen", "--recipe", "1991").code == 0
    assert open_model(tmp_path / "a.eigen")[0].classes.owners.tolist() == [0] * 5


def test_options_that_do_not_go_together_are_refused(model_1991, photos):
    train = ["train", photos, "-o", photos.with_name("new.eigen")]
    assert run(*train, "--eigenfaces", 7).refused("--recipe 1991")
    assert run(*train, "--recipe", "1991", "--eigenfaces", 0).refused("1 to 200")
    assert run(*train, "--recipe", "1991", "--network", "a.tflite").refused("no network")
    assert run(*train, "--prior", model_1991).refused("cannot be a prior")


@pytest.mark.parametrize("recipe", ["default", "1991"])
def test_explain_says_why_and_draws_it(photos, tmp_path, recipe):
    (photos / "Anna").rename(photos / r"$\nope$ 李")
    model, out = tmp_path / "a.eigen", tmp_path / "why.png"
    run("train", photos, "-o", model, "--recipe", recipe)
    cases = {
        r"Known: $\nope$ 李": snapshot(ANNA),
        "Unrecognised: nearest to": snapshot(STRANGER),
        "No face": Image.new("L", (50, 9)),
    }
    for words, picture in cases.items():
        assert run("explain", model, saved(picture, tmp_path / "a.png"), "-o", out).out.startswith(words)
        assert np.asarray(Image.open(out)).std() > 10 and out.stat().st_mode & 0o777 == 0o600
    assert run("explain", model, out, "-o", out).refused("overwrite")


def test_paper_repeats_the_experiments_and_draws_every_figure(data, tmp_path, monkeypatch):
    monkeypatch.setattr("eigendoor_trainer.eigenfaces_1991.paper.faces.PEOPLE", 4)
    monkeypatch.setattr("eigendoor_trainer.eigenfaces_1991.paper.faces.PROBES", 1)
    result = run("paper", data, "-o", tmp_path / "out")
    rows = {
        cells[1].strip(): cells[2:-1] for cells in (line.split("|") for line in result.out.splitlines()) if cells[1:]
    }
    assert [cell.strip() for cell in rows["correct, size"][::3]] == ["64%", "100%"]
    assert "Trials: 12 for lighting" in (tmp_path / "out" / "results.md").read_text()
    assert len(list((tmp_path / "out").glob("*.png"))) == 7
    assert run("paper", tmp_path, "-o", tmp_path / "out").refused("no folder yaleb")


def test_near_identical_photos_give_a_tighter_threshold_than_varied_ones(data, prior):
    analyser, people = make_analyser(prior), {}
    for folder in sorted((data / "test" / "orl").iterdir())[:5]:
        photos = map(read_photo, sorted(folder.iterdir())[:5])
        people[Person(folder.name, folder.name)] = [portrait(photo, analyser.looks(photo)[0]) for photo in photos]
    one_moment = {person: own[:1] * 5 for person, own in people.items()}
    tight, usual = (-fit(each, 24).calibration.classes.mean for each in (one_moment, people))
    assert tight == SINGLE_PERSON_DISTANCE < usual
