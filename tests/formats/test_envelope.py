"""Spool entries and exchange messages, whole and damaged."""

import contextlib
import hashlib
import io
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_app.commands.exchange import exchange
from edge_app.errors import BadInput, TooNew
from edge_app.formats.envelope import Envelope, read_envelope
from edge_app.formats.exchange import Request
from edge_app.formats.spool_entry import Entry, decode_entry
from eigendoor_trainer.photos.inbox import arrival_path
from support.damage import JSON

ENTRY = Entry("9f3c2ab15d0e77c4", "door", 1_800_000_000, "anna-bf4f", 0.75, "c81d7e02", np.ones(9), [b"one", b"two"])


def with_checksum(body):
    return f"eigendoor 1 {len(body)} {hashlib.sha256(body).hexdigest()}\n".encode() + body


@given(st.dictionaries(st.text(max_size=4), st.text() | st.integers()), st.lists(st.binary()))
def test_envelopes_come_back_whole_one_after_another(fields, parts):
    stream = io.BytesIO(Envelope(fields, parts).encode() * 2)
    assert read_envelope(stream) == read_envelope(stream) == Envelope(fields, parts)


@given(st.integers(0, len(ENTRY.encode()) - 1), st.integers(1, 255), st.booleans())
def test_any_changed_byte_or_cut_is_refused(at, change, cut):
    content = bytearray(ENTRY.encode())
    content[at] ^= change
    with pytest.raises(BadInput):
        decode_entry(bytes(content[:at] if cut else content))


@given(st.sampled_from(["id", "camera", "time", "person_id", "score", "space_id", "sizes"]), JSON)
def test_no_field_can_crash_the_reader_or_lead_out_of_the_inbox(key, value):
    _, fields, parts = ENTRY.encode().split(b"\n", 2)
    with contextlib.suppress(BadInput):
        entry = decode_entry(with_checksum(json.dumps(json.loads(fields) | {key: value}).encode() + b"\n" + parts))
        path = arrival_path(Path("/photos"), entry, 1)
        assert path.parents[1] == Path("/photos/_inbox") and ".." not in path.parts and path.name.isascii()


@pytest.mark.parametrize(
    "body", [b"", b"[]\n", b"[" * 100_000 + b"\n", b'{"sizes": [1e400]}\n', b"\xff\n"], ids=range(5)
)
def test_nonsense_with_a_right_checksum_is_refused(body):
    with pytest.raises(BadInput, match="damaged"):
        read_envelope(io.BytesIO(with_checksum(body)))


def test_a_huge_or_newer_envelope_is_refused_unread():
    with pytest.raises(BadInput, match="larger than 300 MB"):
        read_envelope(io.BytesIO(b"eigendoor 1 999999999999 " + b"0" * 64 + b"\n"))
    with pytest.raises(TooNew, match=r"format 2 is newer.*upgrade"):
        decode_entry(b"eigendoor 2 anything\n")


@given(
    st.sampled_from([kind.do for kind in Request.__subclasses__()]) | JSON,
    st.dictionaries(st.sampled_from(sorted({key for kind in Request.__subclasses__() for key in vars(kind())})), JSON),
    st.lists(st.binary(max_size=9), max_size=2),
)
def test_the_device_answers_any_request_and_touches_nothing_else(tmp_path_factory, do, fields, parts):
    folder, answers = tmp_path_factory.mktemp("device") / "state", io.BytesIO()
    (folder / "spool").mkdir(parents=True)
    (folder.parent / "x.visit").touch()
    with contextlib.chdir(folder):
        exchange(folder, io.BytesIO(Envelope({"do": do, **fields}, parts).encode()), answers)
    assert answers.getvalue().count(b"eigendoor 1 ") == 2
    assert (folder.parent / "x.visit").exists() and not (folder / "model.eigen").exists()
