"""Strategies that spoil a right input, which reaches further into a parser than noise does."""

import json

from hypothesis import strategies as st

_AWKWARD = ["../../x", "/etc", "a\n", "a/#", "+", "\0", "\ud800", "²", "9" * 5000, "x" * 70_000, 10**400, -1, 2**63]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.sampled_from(_AWKWARD),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=5,
)


@st.composite
def spoiled(draw, value, junk=JSON):
    """A copy of nested lists and tables, with one value at any depth replaced or left out, or one key changed."""
    if not (value and isinstance(value, dict | list) and draw(st.integers(0, 9))):
        return draw(junk)
    copy = value.copy()
    key = draw(st.sampled_from(list(value)) if isinstance(value, dict) else st.integers(0, len(value) - 1))
    if draw(st.integers(0, 5)):
        copy[key] = draw(spoiled(value[key], junk))
    elif (taken := copy.pop(key)) and isinstance(value, dict) and isinstance(other := draw(junk), str):
        copy[other] = taken
    return copy


@st.composite
def damaged(draw, content):
    """With up to four runs of bytes overwritten, put in or taken out, and perhaps cut short."""
    content = bytearray(content)
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(0, min(len(content), 200)) | st.integers(0, len(content)))  # headers come first
        new = draw(st.binary(max_size=4) | st.sampled_from([b"\xff" * 4, b"\0" * 4, b"\r\n", b"-1", b"9" * 30]))
        content[at : at + draw(st.just(len(new)) | st.integers(0, 8))] = new
    return bytes(content[: draw(st.none() | st.none() | st.integers(0, len(content)))])


def json_files(value):
    return spoiled(value).map(lambda each: json.dumps(each).encode()) | damaged(json.dumps(value).encode()) | _NESTED


_NESTED = st.just(b"[" * 100_000)
