"""Whatever is in the photo folder, or comes from a door or the page, the laptop goes on or says what is wrong."""

import contextlib
import io
import json
import zipfile
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from edge_app.errors import BadInput
from edge_app.formats import exchange
from edge_app.formats.envelope import Envelope
from edge_app.formats.model import decode
from edge_app.formats.names import person_named
from eigendoor_trainer.device import records
from eigendoor_trainer.device.history import PLACES_FILE, history_of
from eigendoor_trainer.photos.image_io import FORMATS, Unreadable, read_photo
from eigendoor_trainer.photos.markers import MARKER, with_ids
from eigendoor_trainer.review.doors import Doors
from eigendoor_trainer.review.server import make_app
from eigendoor_trainer.review.session import Session
from support.cli import STRANGER, saved, snapshot
from support.damage import JSON, damaged, json_files, spoiled

with zipfile.ZipFile(Path(__file__).parents[1] / "formats" / "format-2" / "state" / "model.eigen") as archive:
    MEMBERS = {name: archive.read(name) for name in archive.namelist()}
MANIFEST = json.loads(MEMBERS["manifest.json"])
PLACES = {
    "id": "0123456789abcdef",
    "revision": 2,
    "last_forget": 1,
    "strangers": "",
    "taught": ["9f3c2ab15d0e77c4"],
    "models": {
        "/a.eigen": {"id": "de01c5a1", "strangers": "", "photos": "", "deployed": 1, "origin": "", "taught": []}
    },
    "targets": {"/state": {"model": "de01c5a1", "problem": "", "in_use": True, "origin": ""}},
}
REQUESTS = {
    "assign": {"folder": "visitor-1", "action": "name", "name": "Pat", "visits": ["none"]},
    "rename": {"id": "nobody", "name": "Pat"},
    "undo": {"id": 1},
    "dismiss": {"id": 1},
    "zones": {"target": "none", "camera": "", "zones": [[0, 0, 30, 100]]},
    "task": {"task": "forget", "name": "Pat", "also": ["a"], "keep": ["b"], "agreed": ["c"], "target": "none"},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("photos")


@pytest.fixture(scope="module")
def photos_in_every_format():
    image, exif, found = snapshot(STRANGER).resize((32, 32)), Image.Exif(), {}
    exif[ExifTags.Base.Orientation] = 6
    for kind in FORMATS:
        image.save(buffer := io.BytesIO(), kind, exif=exif.tobytes())
        found[kind] = buffer.getvalue()
    return found


@given(st.sampled_from(FORMATS), st.booleans(), st.data())
def test_a_damaged_photo_is_read_or_has_a_reason(folder, photos_in_every_format, kind, colour, data):
    (folder / "a.jpg").write_bytes(data.draw(damaged(photos_in_every_format[kind])))
    with contextlib.suppress(Unreadable), mock.patch.object(Image, "MAX_IMAGE_PIXELS", 1_000_000):  # to be quick
        picture = read_photo(folder / "a.jpg", colour)
        assert picture.dtype == np.uint8 and picture.size and picture.shape[2:] in ((), (3,) * colour)


@given(spoiled(MANIFEST))
def test_a_model_with_the_networks_is_refused_or_has_an_id(manifest):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in (MEMBERS | {"manifest.json": json.dumps(manifest)}).items():
            archive.writestr(name, content)
    try:
        model = decode(buffer)
    except BadInput:
        return
    assert len(model.id) == 8 and model.recipe.has_verifier == ("verifier" in manifest)


@given(json_files({"/old/photos": PLACES}))
def test_a_damaged_list_of_places_stops_no_command(folder, content):
    (folder / PLACES_FILE).write_bytes(content)
    with mock.patch("eigendoor_trainer.device.history._index_path", lambda: folder / "places.json"):
        (folder / "places.json").write_bytes(content)
        records.note_door(folder, "/new")
        history = history_of(folder)
    assert "/new" in [door.target for door in history.doors]
    assert all(
        type(each.path + each.strangers + each.model_id) is str and each.deployed > -1e99 for each in history.models
    )


@given(st.binary())
def test_a_marker_with_anything_in_it_gives_its_id(folder, content):
    (folder / f"{MARKER}kept-0000").write_bytes(content)
    anna = person_named("Anna")
    assert with_ids({anna: [folder]}, {})[anna].id == ("kept-0000" if content else anna.id)


@given(st.sampled_from([kind for kind in exchange.Message.__subclasses__() if kind is not exchange.Request]), st.data())
def test_a_doors_answer_is_refused_or_has_the_types_that_it_should(kind, data):
    usual = kind().envelope().fields
    fields = data.draw(st.fixed_dictionaries({}, optional=dict.fromkeys(usual, JSON)))
    with contextlib.suppress(BadInput):
        assert all(
            type(value) is type(usual[key]) for key, value in kind.read(Envelope(fields)).envelope().fields.items()
        )


@pytest.fixture(scope="module")
def page(prior, tmp_path_factory):
    """It starts no task, so no door is reached."""
    root = tmp_path_factory.mktemp("review")
    saved(snapshot(STRANGER), root / "_inbox" / "visitor-1" / "a.jpg")
    session = Session(Doors(root, None, None, None), prior)
    session.jobs.start = lambda *_: None
    return make_app(session, "secret", 1).test_client()


@given(st.sampled_from(list(REQUESTS)), st.data())
def test_any_request_from_the_page_is_answered_or_refused(page, route, data):
    body = json.dumps(data.draw(spoiled(REQUESTS[route])))
    answer = page.post(f"http://127.0.0.1:1/secret/{route}", data=body, content_type="application/json")
    assert answer.status_code in (200, 400, 409)
