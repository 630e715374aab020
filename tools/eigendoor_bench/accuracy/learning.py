"""The learning loop: how visits are grouped, and whether a correction holds."""

import dataclasses
import hashlib
import random
import sys
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from edge_app.adapters.jpeg import jpeg
from edge_app.adapters.model_loader import make_matcher, open_model
from edge_app.core.look import Look
from edge_app.core.matching.class_vectors import fit_class_vectors
from edge_app.core.matching.matcher import Matcher, Person
from edge_app.formats.spool_entry import Entry
from edge_app.prior import PRIOR_PATH
from edge_app.storage.entry_store import EntryStore
from edge_app.storage.layout import SPOOL_FOLDER
from eigendoor_bench.context import Context
from eigendoor_bench.harness.cli import eigendoor, table
from eigendoor_bench.harness.processes import Daemon
from eigendoor_bench.protocol import photos_of, share
from eigendoor_trainer.training.inbox_clustering import central_looks

FAST_DAEMON = [sys.executable, "-m", "eigendoor_bench.harness.fast_daemon"]
CORRECTIONS = 300


def learning(context: Context) -> None:
    rows = [
        _signers(context),
        *(_orl(context, syncs) for syncs in (1, 10)),
        _corrections(context),
    ]
    table("Learning", ["", "result"], rows)


def signers_folders(data: Path, folder: Path) -> list[set[str]]:
    """Each clip goes through the daemon with no model, and is synced. Returns who is in each of the inbox's folders."""
    owners: dict[str, str] = {}
    for clip in sorted(data.glob("video/signers/*/*")):
        daemon = Daemon(folder, {"camera": {"source": str(clip.resolve())}}, FAST_DAEMON)
        daemon.process.wait()
        owners |= dict.fromkeys(EntryStore(daemon.state / SPOOL_FOLDER).ids(), clip.parent.name)
        eigendoor("sync", daemon.state, "--photos", folder / "photos")
    return [set(own) for own in _folders(folder / "photos", owners)]


def _signers(context: Context) -> list[str]:
    folders = signers_folders(context.data, context.folder())
    return ["signers, 20 clips of 5 people", f"{len(folders)} folders, {sum(len(own) > 1 for own in folders)} mixed"]


def _orl(context: Context, syncs: int) -> list[str]:
    folder, photos, owners = context.folder(), photos_of(context.data, "orl"), {}
    random.Random(0).shuffle(photos)
    for part in range(syncs):
        for path in photos[part::syncs]:
            owners[_spool(folder, str(path), [jpeg(np.asarray(cv2.imread(str(path))))])] = path.parent.name
        eigendoor("sync", folder, "--photos", folder / "photos")
    groups = _folders(folder / "photos", owners)
    right = sum(_pairs(Counter(group).values()) for group in groups)
    pure, whole = share(right, _pairs(map(len, groups))), share(right, _pairs(Counter(owners.values()).values()))
    return [
        f"ORL, each photo a visit, in {syncs} syncs",
        f"pairs in a folder that are one person: {pure}; of one person that share a folder: {whole}",
    ]


def _corrections(context: Context) -> list[str]:
    """One person is enrolled, and the closest stranger's photo is filed as such if `relaxed` would have named it."""
    prior, people, rng = open_model(PRIOR_PATH)[0], dict[Path, list[Look]](), random.Random(0)
    for path, look in sorted(central_looks(prior, photos_of(context.data, "lfw"), False).items()):
        people.setdefault(path.parent, []).append(look)
    members, counts = [own for own in people.values() if len(own) >= 8], np.zeros(6, int)
    for own in (rng.choice(members) for _ in range(5 * CORRECTIONS)):
        photos, her = rng.sample(own, len(own)), [Person("her", "Her")]
        classes = fit_class_vectors([photos[:5]], [], prior.calibration)
        others = ((look, other) for other in people.values() if other is not own and len(other) > 2 for look in other)
        mistaken, stranger = max(others, key=lambda pair: pair[0].embedding @ classes.vectors[0])
        if Matcher(her, classes, prior.calibration, "relaxed").match_looks([mistaken]).person:
            both = (classes, fit_class_vectors([photos[:5]], [mistaken], prior.calibration))
            matchers = [make_matcher(dataclasses.replace(prior, people=tuple(her), classes=each)) for each in both]
            for at, looks in ((0, photos[5:25]), (3, [look for look in stranger if look is not mistaken])):
                counts[at : at + 3] += [
                    *(sum(bool(m.match_looks([look]).person) for look in looks) for m in matchers),
                    len(looks),
                ]
    result = f"her photos named: {100 * counts[0] / counts[2]:.1f}% before, {100 * counts[1] / counts[2]:.1f}% after"
    return [
        '"that was not her", on LFW',
        f"{result}; the stranger's other photos: {counts[3]} before, {counts[4]} after, of {counts[5]:,}",
    ]


def _spool(state: Path, key: str, crops: list[bytes]) -> str:
    entry = Entry(
        hashlib.sha256(key.encode()).hexdigest()[:16], "door", int(time.time()), "", 0.0, "", np.ones(4), crops
    )
    EntryStore(state / SPOOL_FOLDER).write(entry)
    return entry.id


def _folders(photos: Path, owners: dict[str, str]) -> list[list[str]]:
    """The owner of each visit in each folder."""
    listed = ({path.stem.split("_")[-1][:16] for path in own.iterdir()} for own in photos.glob("_inbox/*"))
    return [[owners[key] for key in keys] for keys in listed]


def _pairs(counts: Iterable[int]) -> int:
    return sum(count * (count - 1) // 2 for count in counts)
