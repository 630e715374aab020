"""Keeps two commands from changing one photo folder at once. Whoever needs both locks takes TRAINING first."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from edge_app.adapters.files import can_write, lock, make_folder
from edge_app.errors import BadInput, Fault
from eigendoor_trainer.console import warn

WORK_FOLDER = ".eigendoor"
INBOX_LOCK = "lock"  # held while crops arrive, move or are deleted
TRAINING_LOCK = "training"  # held from reading the photos until their model is written and sent
WAIT_S = 3600.0

_HOLDERS = {INBOX_LOCK: "a sync or a forget", TRAINING_LOCK: "a training or a forget"}


def check_still_there(root: Path) -> None:
    if not root.is_dir():
        raise BadInput(f"{root}: this photo folder is no longer there; move it back, or give its new place")


def locked(root: Path, name: str, wait_s: float = WAIT_S) -> AbstractContextManager[object]:
    """A read-only folder needs no lock, since nothing in it can change."""
    check_still_there(root)
    if not can_write(root):
        return nullcontext()
    make_folder(root / WORK_FOLDER)
    path, busy = root / WORK_FOLDER / name, f"{root}: {_HOLDERS[name]} is at work in it; try again when that has ended"
    try:
        return lock(path, min(wait_s, 1), busy)
    except Fault:
        if wait_s <= 1:
            raise
    warn(f"Waiting for {_HOLDERS[name]} in {root} to end.")
    return lock(path, wait_s, busy)


def is_locked(root: Path, name: str) -> bool:
    try:
        with locked(root, name, 0):
            return False
    except Fault:
        return True
