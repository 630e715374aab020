import dataclasses
import io
import json
import zipfile

import pytest
from ai_edge_litert.interpreter import Interpreter
from hypothesis import given
from hypothesis import strategies as st

from edge_app.adapters.model_loader import make_analyser, open_model
from edge_app.errors import BadInput
from edge_app.formats.model import decode, encode
from support.cli import run


def rewritten(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["manifest.json"])
    change(manifest)
    members["manifest.json"], buffer = json.dumps(manifest), io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer


def test_a_model_read_and_written_again_is_the_same_bytes(model_path):
    assert encode(open_model(model_path)[0]) == model_path.read_bytes()


def test_every_shipped_graph_is_int8(prior):
    for graph in (prior.recipe.finder, prior.recipe.projection, prior.recipe.network):
        kinds = {tensor["dtype"].__name__ for tensor in Interpreter(model_content=graph).get_tensor_details()}
        assert kinds == {"int8", "int32"}


def test_a_newer_format_is_refused_by_version(model_path):
    with pytest.raises(BadInput, match=r"format 3 is newer.*upgrade"):
        decode(rewritten(model_path, lambda manifest: manifest.update(format=3)))


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_a_changed_or_cut_file_is_refused_or_unchanged_in_meaning(model_path, where, cut):
    content = bytearray(model_path.read_bytes())
    at = int((1 - where**4) * (len(content) - 1))  # mostly near the end, where the zip's directory is
    content[at] ^= 0x5A
    try:
        model = decode(io.BytesIO(content[:at] if cut else content))
    except BadInput:
        return
    assert model.id == open_model(model_path)[0].id


JUNK = st.sampled_from([None, "x", -99, 1e99, float("nan"), [], {}, [[1]], ["x"], [{}], [-1, -1]])


@given(st.data())
def test_a_manifest_with_any_wrong_value_is_refused(model_path, data):
    def spoil(manifest):
        table = manifest
        while isinstance(table[key := data.draw(st.sampled_from(sorted(table)))], dict) and data.draw(st.booleans()):
            table = table[key]
        table[key] = data.draw(JUNK)

    with pytest.raises(BadInput):
        decode(rewritten(model_path, spoil))


def test_parts_that_do_not_fit_are_refused(model_path):
    model = open_model(model_path)[0]
    with pytest.raises(ValueError, match="do not fit"):
        make_analyser(dataclasses.replace(model, recipe=dataclasses.replace(model.recipe, network=None)))


@pytest.mark.parametrize("command", [("identify", "a.jpg"), ("watch", "--source", "a.mp4"), ("deploy", "state")])
@pytest.mark.parametrize("content", [None, b"", b"PK\x03\x04 and no more"])
def test_every_command_refuses_a_bad_model_in_one_line(tmp_path, command, content):
    path = tmp_path / "bad.eigen"
    if content is not None:
        path.write_bytes(content)
    assert run(command[0], path, *command[1:]).refused(path, "train")


def test_every_shipped_graph_runs_wholly_in_xnnpack(prior):
    for graph in (prior.recipe.finder, prior.recipe.projection, prior.recipe.network):
        interpreter = Interpreter(model_content=graph)
        interpreter.allocate_tensors()
        (delegated,) = (op for op in interpreter._get_ops_details() if op["op_name"] == "DELEGATE")
        assert interpreter.get_input_details()[0]["index"] in delegated["inputs"]
        assert list(delegated["outputs"]) == [interpreter.get_output_details()[0]["index"]]
