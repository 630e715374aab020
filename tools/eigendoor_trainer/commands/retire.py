"""`eigendoor retire`: stops using a door, or a model file, with a photo folder."""

from pathlib import Path

from eigendoor_trainer.console import say
from eigendoor_trainer.device import records


def retire(name: str, photos: Path | None) -> None:
    root = records.photo_folder(photos)
    say(f"{records.retire(root, name)} is no longer used with {root}. It keeps what it holds, and forget passes it by.")
