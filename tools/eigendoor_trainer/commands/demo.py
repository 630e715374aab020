"""`eigendoor demo`: synthetic people, a synthetic video, and the real pipeline."""

import io
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from edge_app.adapters.files import write_atomically
from edge_app.core.arrays import FloatArray
from edge_app.core.matching.rates import DEFAULT_STRICTNESS
from edge_app.errors import BadInput
from edge_app.prior import PRIOR_PATH
from eigendoor_trainer.commands.train import train
from eigendoor_trainer.commands.watch import watch
from eigendoor_trainer.drawing.video_writer import writing_video
from eigendoor_trainer.synthetic import scenes

FAMILY = {"Anna": 8, "Ben": 13, "Zoë": 3}  # each face's seed
STRANGER = 6
MARKER = ".eigendoor-demo"  # so that the demo writes only into a folder of its own

CONFIG = """\
camera_id = "door"
state_dir = "state"

[camera]
source = "doorway.mp4"
"""


def demo(folder: Path) -> None:
    if folder.exists() and not (folder / MARKER).exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise BadInput(f"{folder}: this holds other things; name a new folder for the demo")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / MARKER).touch()
    photos, model, video, annotated = (folder / n for n in ("photos", "home.eigen", "doorway.mp4", "annotated.mp4"))

    _say(f"1. Making up {', '.join(FAMILY)}, with five photos each in {photos}")
    people = {name: scenes.figure(seed) for name, seed in FAMILY.items()}
    for name, person in people.items():
        write_portraits(person, photos / name, 5)

    _say(f"2. eigendoor train {photos} -o {model}")
    train(photos, model, PRIOR_PATH, None, None, offer=False)

    _say("3. Filming the door: Anna, a stranger, then Ben and Zoë together")
    actors = [
        scenes.walk_up(people["Anna"], 0.5, 1),
        scenes.walk_up(scenes.figure(STRANGER), 5, 1.5, leave_by=840),
        scenes.walk_up(people["Ben"], 10, 2, x=170),
        scenes.walk_up(people["Zoë"], 11, 1.2, x=470, leave_by=840),
    ]
    with writing_video(video, scenes.FPS) as writer:
        for picture in scenes.doorway(actors, 16):
            writer.write(picture)

    _say(f"4. eigendoor watch {model} --source {video} --save {annotated}")
    watch(model, str(video), DEFAULT_STRICTNESS, False, annotated)
    write_atomically(folder / "door.toml", CONFIG.encode())
    _say(f"Play {annotated} to see what the pipeline saw.")


def write_portraits(person: FloatArray, folder: Path, count: int, seed: int = 0) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng([seed, int(person.sum())])
    for index in range(count):
        photo = io.BytesIO()
        Image.fromarray(scenes.portrait(person, rng)[..., ::-1]).save(photo, "JPEG", quality=92)
        write_atomically(folder / f"{index + 1}.jpg", photo.getvalue())


def _say(text: str) -> None:
    print(f"\n{text}", file=sys.stderr)
