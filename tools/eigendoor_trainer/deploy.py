"""`eigendoor deploy`: puts a model where the daemon looks for it."""

import re
from pathlib import Path

from edge_app.adapters.disk import write_atomically
from edge_app.adapters.models import open_model
from edge_app.config import MODEL_FILE
from edge_app.errors import BadInput
from edge_app.formats.model import encode


def deploy(model_path: Path, target: str) -> None:
    model, _ = open_model(model_path)
    folder = Path(target)
    if not target or (not folder.exists() and re.fullmatch(r"[^/\\]+[@.][^/\\]+|[^/\\]{2,}:.*", target)):
        raise BadInput(f"{target!r} looks like a host, and deploy takes a local folder; for a new one write ./{target}")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"{folder}: cannot be a state folder ({error.strerror}); give the daemon's state_dir") from error
    write_atomically(folder / MODEL_FILE, encode(model))
    print(f"Deployed model {model.id} to {folder.resolve()}. Start or restart eigendoord to use it.")
