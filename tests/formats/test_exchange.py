"""The exchange with release 0.1.0 at the other end. Its messages are written out here as it sent them."""

import contextlib
import io

from edge_app.commands.exchange import exchange
from edge_app.formats.envelope import Envelope, read_envelope
from edge_app.prior import PRIOR_PATH
from support.cli import STRANGER, run, spooled, visit
from support.house import ANNA_ID, ids_in


def test_an_older_laptop_still_syncs_deploys_and_forgets(state, model_path):
    (entry,), model = spooled(state, visit(STRANGER, 1)), model_path.read_bytes()
    requests = [
        Envelope({"do": "list"}),
        Envelope({"do": "fetch", "ids": [entry.id]}),
        Envelope({"do": "model"}),
        Envelope({"do": "deploy"}, [model]),
        Envelope({"do": "forget", "person_id": ANNA_ID, "really": True}, [model]),
        Envelope({"do": "deploy"}, [model]),
    ]
    with contextlib.chdir(state):
        exchange(state, io.BytesIO(b"".join(request.encode() for request in requests)), out := io.BytesIO())
    out.seek(0)
    _, listed, fetched, stored, deployed, forgotten, refused = (read_envelope(out) for _ in range(7))
    assert (listed.fields["ids"], fetched.fields["damaged"], fetched.parts) == ([entry.id], 0, [entry.encode()])
    assert (stored.parts, deployed.fields["running"], len(deployed.fields["model_id"])) == ([model], "", 8)
    assert forgotten.fields.items() >= {"models": 1, "visits": 0, "emptied": False, "running": ""}.items()
    assert "bring back Anna" in refused.fields["error"] and refused.fields["bad_input"] is True
    assert "Anna" not in ids_in(state / "model.eigen")


def test_an_older_device_takes_a_model_and_has_to_be_upgraded_to_forget(photos, prior, tmp_path, monkeypatch):
    answers = [Envelope({"version": "0.1.0"}), Envelope({}), Envelope({"model_id": prior.id, "running": prior.id})]
    (tmp_path / "answers").write_bytes(b"".join(answer.encode() for answer in answers))
    monkeypatch.setattr("eigendoor_trainer.device.client._command", lambda _: ["cat", tmp_path / "answers"])
    assert "The daemon is using it" in run("deploy", PRIOR_PATH, "door").out
    result = run("forget", "Anna", "--photos", photos, "--target", "door", "--yes")
    assert result.refused("Nothing was deleted", "door: its eigendoor is too old", "upgrade")
