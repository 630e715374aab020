"""FairFace's groups and FIW's families, on the parts that are kept for reporting."""

import random
from collections.abc import Sequence
from pathlib import Path

from edge_app.adapters.model_loader import make_matcher
from eigendoor_bench.accuracy.trials import Trials
from eigendoor_bench.context import Context
from eigendoor_bench.harness.cli import table
from eigendoor_bench.protocol import share
from eigendoor_prior.data import public_sets

GROUP_HOUSEHOLDS, FAMILY_HOUSEHOLDS, PEOPLE, PHOTOS = 60, 200, 5, 5


def groups(context: Context) -> None:
    for label, prior in context.priors.items():
        trials = Trials(prior, context)
        if root := context.set_folder("FairFace", public_sets.FAIRFACE):
            pictures = public_sets.fairface(root, reporting=True)
            rows = [
                [group, *_group(trials, [p for p in pictures if pictures[p] == group])]
                for group in sorted(set(pictures.values()))
            ]
            table(
                f"FairFace, {label}", ["group", "found", "clear enough to match", "strangers of the group named"], rows
            )
        if root := context.set_folder("relatives", public_sets.FIW):
            table(
                f"FIW, {label}",
                ["members named", "close relatives named"],
                [_relatives(trials, public_sets.fiw(root, reporting=True))],
            )


def _group(trials: Trials, paths: Sequence[Path]) -> list[str]:
    """FairFace has no identities, so a member has one photo, and every other photo counts as a stranger's."""
    looks = {path: look for path in paths if (look := trials.look(path))}
    clear, rng, named = [path for path in looks if not looks[path].quality.reject_reason], random.Random(0), 0
    for _ in range(GROUP_HOUSEHOLDS):
        members = rng.sample(clear, PEOPLE)
        matcher = make_matcher(trials.model({path.stem: [path] for path in members}))
        named += sum(bool(matcher.match_looks([looks[path]]).person) for path in clear if path not in members)
    return [
        share(len(looks), len(paths)),
        f"{len(clear) / len(paths):.1%}",
        share(named, GROUP_HOUSEHOLDS * (len(paths) - PEOPLE), 3),
    ]


def _relatives(trials: Trials, families: Sequence[public_sets.Family]) -> list[str]:
    """A household has one member from each of five families. Their parents, children and siblings call."""
    candidates = [
        (family, members)
        for family in families
        if (
            members := [
                name
                for name, own in family.photos.items()
                if len(own) >= 4 and any(a == name for a, _ in family.relatives)
            ]
        )
    ]
    rng, members_named, relatives_named = random.Random(0), list[bool](), list[bool]()
    for _ in range(FAMILY_HOUSEHOLDS):
        chosen = [(family, rng.choice(members)) for family, members in rng.sample(candidates, PEOPLE)]
        enrolled = {
            str(n): rng.sample(f.photos[m], min(PHOTOS, len(f.photos[m]) - 1)) for n, (f, m) in enumerate(chosen)
        }
        matcher = make_matcher(trials.model(enrolled))
        for name, (family, member) in zip(enrolled, chosen, strict=True):
            own = [path for path in family.photos[member] if path not in enrolled[name]]
            kin = [path for a, b in sorted(family.relatives) if a == member for path in family.photos[b]]
            given = {p: matcher.match_looks([look] if (look := trials.look(p)) else []).name for p in (*own, *kin)}
            members_named += [given[path] == name for path in own]
            relatives_named += [given[path] is not None for path in kin]
    return [share(sum(members_named), len(members_named)), share(sum(relatives_named), len(relatives_named), 2)]
