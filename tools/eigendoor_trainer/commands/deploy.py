"""`eigendoor deploy`: gives a device a model, or takes it back to the one before."""

import sys
from collections.abc import Sequence
from pathlib import Path

from edge_app.adapters.files import make_folder
from edge_app.adapters.model_loader import open_model
from edge_app.errors import BadInput
from edge_app.formats.exchange import Rollback
from eigendoor_trainer.console import confirmed, say, warn
from eigendoor_trainer.device.client import Device, local_folder
from eigendoor_trainer.device.deployment import StoredModels, daemon_report, renamings, send_model, surprises
from eigendoor_trainer.device.records import note_deployment, note_door_model
from eigendoor_trainer.networks import retraining_advice


def deploy(model_path: Path, target: str, yes: bool, bring_back: bool) -> None:
    model, _ = open_model(model_path)
    if folder := local_folder(target):
        try:
            make_folder(folder)
        except OSError as error:
            raise BadInput(
                f"{folder}: cannot be a state folder ({error.strerror}); give the daemon's state_dir"
            ) from error
    with Device(target) as device:
        stored = StoredModels(device)
        refused = stored.returning(model) and not bring_back  # by the device, so there is nothing to ask
        unasked = _ask(device, [] if refused else surprises(stored.current, model), yes)
        say(send_model(model, device, bring_back), *renamings(stored.current, model))
    note_deployment(model_path, model, device.name)
    _warn(device, unasked)
    if advice := retraining_advice(model):
        warn(advice)


def roll_back(target: str, yes: bool) -> None:
    with Device(target) as device:
        stored = StoredModels(device, previous=True)
        unasked = _ask(device, surprises(stored.current, stored.previous) if stored.previous else [], yes)
        answer = device.ask(Rollback())
    note_door_model(device.name, answer.model_id)
    say(f"{device.name} is back on model {answer.model_id}. {daemon_report(answer, device)}")
    _warn(device, unasked)


def _ask(device: Device, changes: Sequence[str], yes: bool) -> Sequence[str]:
    """Returns the changes if there is nobody to ask. Raises BadInput if the answer is no."""
    if yes or not (changes and sys.stdin.isatty() and sys.stderr.isatty()):
        return changes
    warn(f"At {device.name}:", *(f"  {change}" for change in changes))
    if not confirmed("Deploy it?"):
        raise BadInput(f"{device.name} is not changed")
    return []


def _warn(device: Device, changes: Sequence[str]) -> None:
    if changes:
        warn(f"Warning, at {device.name}: {' '.join(changes)} To go back: eigendoor deploy --rollback {device.name}")
