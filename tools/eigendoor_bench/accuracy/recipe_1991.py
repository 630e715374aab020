"""The 1991 recipe, through `train`, `identify` and the pipeline."""

import random
import time
from collections import Counter, defaultdict
from contextlib import closing, suppress
from pathlib import Path

from edge_app.adapters.cameras import open_camera
from edge_app.adapters.model_loader import make_pipeline, open_model
from edge_app.core.eigenfaces_1991.head_blobs import heads
from edge_app.prior import PRIOR_PATH
from edge_app.settings import CameraSettings
from edge_app.source import parse_source
from eigendoor_bench.accuracy.photos import identify_subjects
from eigendoor_bench.accuracy.videos import signers
from eigendoor_bench.context import Context
from eigendoor_bench.harness.cli import json_lines, stills, table, train
from eigendoor_bench.protocol import COLUMNS, Household, Tally, draw_households, pan, photos_of
from eigendoor_prior.data import public_sets

RECIPE = ("--recipe", "1991")


def recipe_1991(context: Context) -> None:
    level = [path for path in photos_of(context.data, "pointing04") if pan(path) <= 15]
    london = sorted((context.data / "train" / "london").glob("*/*"))
    studio = [
        Household(
            {p.parent.name: [p] for p in london[n : n + 10 : 2]},
            london[n + 1 : n + 10 : 2] + (london[n + 10 :] + london[:n])[:40],
        )
        for n in range(0, 200, 10)
    ]
    sets = {
        "ORL": draw_households(photos_of(context.data, "orl"), context.households),
        "London, one photo each": studio[: context.households],
        "Yale": draw_households(photos_of(context.data, "yale"), context.households),
        "Pointing'04 to 15°": draw_households(level, context.households),
    }
    if root := context.set_folder("one sitting", public_sets.NUAA):
        sets["NUAA, frames of one sitting"] = _one_sitting(root, context.households)
    rows = []
    for name, households in sets.items():
        tally = Tally()
        for household in households:
            model = train(household.enrolled, context.folder(), *RECIPE)
            for probe, face in zip(household.probes, identify_subjects(model, household.probes), strict=True):
                tally.add(household, probe, face.get("name"))
        rows.append([name, *tally.cells()])
    table(f"The 1991 recipe: one look, {context.households} households of 5", ["set", *COLUMNS], rows)
    table("The 1991 recipe on video", ["", "result"], [*_heads(context), *signers(context, *RECIPE)])


def _one_sitting(root: Path, count: int) -> list[Household]:
    """Five frames in a row enrol a member, and the ten after them are tried. It takes both halves of NUAA's people."""
    recordings = defaultdict(list)
    for reporting in (False, True):
        for frames in public_sets.nuaa(root, reporting, prints=False).values():
            recordings[frames[0].parent.name].append(frames)
    rng, households = random.Random(0), []
    for _ in range(count):
        members, runs = rng.sample(sorted(recordings), 5), {}
        for person in members:
            frames = rng.choice(recordings[person])
            runs[person] = frames[rng.randrange(len(frames) - 15) :][:15]
        others = [own for person in recordings if person not in members for own in recordings[person]]
        probes = [
            *(path for run in runs.values() for path in run[5:]),
            *(p for own in others for p in rng.sample(own, 20)),
        ]
        households.append(Household({person: run[:5] for person, run in runs.items()}, probes))
    return households


def _heads(context: Context) -> list[list[str]]:
    """Each model has the first clip of each signer, or of every second talking head. No clip of its own is tried."""
    video, rows = context.data / "video", []
    firsts = [min(folder.iterdir()) for folder in sorted((video / "signers").iterdir())]
    talking = sorted(video.glob("talking/*"))
    groups = {"signers": [(firsts, sorted(set(video.glob("signers/*/*")) - set(firsts)))]}
    groups["talking, as strangers"] = [(talking[0::2], talking[1::2]), (talking[1::2], talking[0::2])]
    for name, rounds in groups.items():
        totals = Counter[str]()
        for enrolled, tried in rounds:
            folder = context.folder()
            model = train(
                {f"{clip.parent.name} {clip.stem}": stills(clip, folder) for clip in enrolled}, folder, *RECIPE
            )
            for clip in tried:
                totals.update(_boxes(model, clip))
        result = f"{totals['boxed']} of {totals['clips']} clips, in {totals['by blob']} of which a blob marked the head"
        rows.append(
            [f"{name}: a box on the head", f"{result}; {totals['video ms'] / totals['cpu ms']:.0f} times real time"]
        )
        if name == "signers":
            events = sum(len(json_lines("watch", model, "--source", clip)) for clip in video.glob("no_faces/*"))
            rows.append(["no_faces", f"{events} events"])
    return rows


def _boxes(model_path: Path, clip: Path) -> dict[str, int]:
    """The head is where the default recipe's finder says. Most of a clip's boxes must be on it."""
    model, reference = open_model(model_path)[0], open_model(PRIOR_PATH)[1]
    pipeline, hits, by_blob, spent = make_pipeline(model), [], False, 0.0
    with closing(open_camera(CameraSettings(source=parse_source(str(clip))), False)) as camera, suppress(EOFError):
        while frame := camera.take(pipeline.due):
            began = time.process_time()
            pipeline.step(frame)
            spent, length = spent + time.process_time() - began, frame.time - camera.began
            truths = [look.face for look in reference.looks(frame.grey)]
            hits += [
                any(face.overlaps(t) and 0.6 < face.size / t.size < 1.6 for t in truths) for face in pipeline.faces
            ]
            for x, y, width, height in (head.box for head in heads(pipeline.motion)):
                middle = complex(x + width / 2, y + height / 2)
                by_blob |= any(abs(middle - t.centre) < t.size / 2 and 0.6 < width / t.size < 1.8 for t in truths)
    boxed = 2 * sum(hits) > len(hits)
    return {
        "clips": 1,
        "boxed": boxed,
        "by blob": boxed and by_blob,
        "cpu ms": round(1000 * spent),
        "video ms": round(1000 * length),
    }
