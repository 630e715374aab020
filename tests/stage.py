"""The made-up cast, and ways to run the commands on them."""

import contextlib
import io
import json
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from eigendoor_trainer import cli, demo, scenes
from eigendoor_trainer.annotated import filming

FAMILY = {name: scenes.figure(seed) for name, seed in demo.FAMILY.items()}
STRANGER = scenes.figure(demo.STRANGER)


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]

    def refused(self, *words):
        """Exit 2, with one line that has all the words."""
        (line,) = self.err.strip().splitlines()
        return self.code == 2 and all(str(word) in line for word in words)


def run(*arguments, main=cli.main):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        code = main([str(argument) for argument in arguments])
    return Result(code, out.getvalue(), err.getvalue())


def identify(model, *files):
    """For each file, the name or else the verdict of each face from left to right."""
    results = run("identify", model, *files, "--json").lines
    return [[f["name"] or f["verdict"] for f in sorted(r["faces"], key=lambda f: f["box"])] for r in results]


def snapshot(*people, seed=99):
    """A photo of people side by side."""
    rng = np.random.default_rng(seed)
    return Image.fromarray(np.hstack([scenes.portrait(person, rng) for person in people])[..., ::-1])


def saved(image, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, **options)
    return path


def film(path, actors, seconds):
    with filming(path, scenes.FPS) as video:
        for picture in scenes.doorway(actors, seconds):
            video.write(picture)
    return path


def grey(picture):
    return cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
