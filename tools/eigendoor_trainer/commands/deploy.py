"""`eigendoor deploy`: gives a device a model, or takes it back to the one before."""

import sys
from pathlib import Path

from edge_app.adapters.files import make_folder
from edge_app.adapters.model_loader import open_model
from edge_app.console import printable
from edge_app.errors import BadInput
from eigendoor_trainer.device.client import MODEL_ID, Device, daemon_report, local_folder, send_model
from eigendoor_trainer.device.history import note_deployment
from eigendoor_trainer.networks import retraining_advice


def deploy(model_path: Path, target: str) -> None:
    model, _ = open_model(model_path)
    if folder := local_folder(target):
        try:
            make_folder(folder)
        except OSError as error:
            raise BadInput(
                f"{folder}: cannot be a state folder ({error.strerror}); give the daemon's state_dir"
            ) from error
    with Device(target) as device:
        print(printable(send_model(model, device)))
    note_deployment(model_path, device.name)
    if advice := retraining_advice(model):
        print(advice, file=sys.stderr)


def roll_back(target: str) -> None:
    with Device(target) as device:
        answer = device.ask("rollback")
    print(
        printable(
            f"{device.name} is back on model {answer.get('model_id', str, MODEL_ID)}. {daemon_report(answer, device)}"
        )
    )
