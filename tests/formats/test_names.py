import contextlib
from pathlib import PurePosixPath, PureWindowsPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_app.errors import BadInput
from edge_app.formats.names import checked_name, is_clutter, name_key, person_named


@pytest.mark.parametrize(
    "typed", ["O\u2019Brien", "o\u02bcbrien ", "O\u00b4Brien", "O'Bri\u200ben", "\u200eO'Brien", "O'B\u200drien\ufe0f"]
)
def test_names_that_look_the_same_are_one_person(typed):
    assert name_key(typed) == name_key("O'Brien") != name_key("OBrien")


def test_what_cannot_be_seen_is_dropped_unless_the_script_needs_it():
    persian = "\u0639\u0644\u06cc\u200c\u0631\u0636\u0627"
    assert [checked_name(name) for name in ("\u200e Zoe\u0308\u200b  M", persian, "Bin")] == ["Zoë M", persian, "Bin"]


UNSAFE = ["", "\u200b", "\u3164", "..", "a/b", "a\\b", "_inbox", "\u200b_inbox", "a.", "a\0", "x" * 61]


@pytest.mark.parametrize("typed", [*UNSAFE, "NUL", "Thumbs.db", "a.json", "Trash", "2024", "Photos from 2024"])
def test_a_name_that_no_folder_can_have_is_refused(typed):
    with pytest.raises(BadInput, match="name"):
        checked_name(typed)


@given(st.text(st.characters() | st.sampled_from("./\\ _:\u200b\u0301"), max_size=70))
def test_an_accepted_name_is_one_plain_folder_that_gives_the_name_back(typed):
    with contextlib.suppress(BadInput):
        name = checked_name(typed)
        assert PurePosixPath(name).parts == PureWindowsPath(name).parts == (name,) and not is_clutter(name)
        assert len(name.encode()) <= 255 and person_named(name).name == name and name_key(name) == name_key(typed)


def test_the_ids_that_the_first_release_gave_stay():
    ids = [person_named(name).id for name in ("Anna", "Ben", "O\u2019Brien", "Be\u200bn", "李明")]
    assert ids == ["anna-bf4f", "ben-030d", "obrien-8ebd", "ben-a800", "person-aa227102"]
