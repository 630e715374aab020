"""Other households, harder photos and several looks, with the verifier and with the built-in network alone."""

from collections import defaultdict
from typing import Any

from eigendoor_bench.accuracy.copies import ACCESSORIES, DIM
from eigendoor_bench.accuracy.trials import BURST, HOUSEHOLDS, Trials
from eigendoor_bench.context import MOBILEFACENET, Context
from eigendoor_bench.harness.cli import table
from eigendoor_bench.protocol import SETS, Tally, light_angle
from eigendoor_trainer.priors import choose_prior

HOUSEHOLD_CASES: dict[str, dict[str, Any]] = {
    "5 people, 5 photos each": {},
    "three looks": {"looks": 3},
    "1 person": {"people": 1},
    "20 people": {"people": 20},
    "1 photo each": {"each": 1},
    "a burst of 1 photo each": {"each": 1, "also": BURST},
    "all photos but one each": {"each": 200},
    DIM: {"condition": DIM},
    "strictness relaxed": {"strictness": "relaxed"},
    "strictness strict": {"strictness": "strict"},
}
HARD_CASES: dict[str, tuple[str, dict[str, Any]]] = {
    "LFW": ("lfw", {}),
    "ORL": ("orl", {}),
    "Yale": ("yale", {}),
    "Pointing'04": ("pointing04", {}),
    "LFW, 1 photo each": ("lfw", {"each": 1}),
    "ORL, 1 photo each": ("orl", {"each": 1}),
    f"LFW, {DIM}": ("lfw", {"condition": DIM}),
    **{f"LFW, drawn {kind}": ("lfw", {"condition": kind}) for kind in ACCESSORIES},
    **{
        f"{SETS[name]}, drawn {kind}, which members' photos have too": (name, {"condition": kind, "also": kind})
        for name in ("lfw", "orl")
        for kind in ACCESSORIES
    },
    "CFP profiles, from frontal photos": ("cfp", {"only": lambda path: path.stem.startswith("profile")}),
    "MFR2 masks, from 1 bare photo": ("mfr2", {"each": 1, "only": lambda path: path.stem.startswith("masked")}),
    "Yale B, lit from 45° or more": ("yaleb", {"only": lambda path: light_angle(path) >= 45}),
}


def variations(context: Context) -> None:
    for label, prior in context.priors.items():
        trials = Trials(prior, context)
        rows = [
            [case, *(_cell(trials.tally(name, **options)) for name in SETS)]
            for case, options in HOUSEHOLD_CASES.items()
        ]
        table(
            f"Households, {label}: per cent of family / strangers named, in {HOUSEHOLDS}",
            ["case", *SETS.values()],
            rows,
        )
        _worst_served(trials, label)
    if context.has("--network", MOBILEFACENET):
        trials = Trials(choose_prior(context.prior_path, str(context.peers / MOBILEFACENET)), context)
        table("--network", ["", *SETS.values()], [["MobileFaceNet", *(_cell(trials.tally(name)) for name in SETS)]])


def hard_cases(context: Context) -> None:
    columns = [
        "case",
        "family named",
        "strangers named",
        "misnamed",
        "family `unrecognised`",
        "strangers `unrecognised`",
    ]
    for label, prior in context.priors.items():
        trials, rows = Trials(prior, context), []
        for case, (name, options) in HARD_CASES.items():
            tally = trials.tally(name, **options)
            ruled_out = (tally.family_unrecognised / tally.family, tally.strangers_unrecognised / tally.strangers)
            rows.append([case, *tally.cells(), *(f"{each:.1%}" for each in ruled_out)])
        table(f"Hard cases, {label}: one look, {HOUSEHOLDS} households", columns, rows)


def _cell(tally: Tally) -> str:
    return (
        f"{100 * tally.named / tally.family:.1f} / {100 * tally.strangers_named / tally.strangers:.3f}"
        if tally.family
        else ""
    )


def _worst_served(trials: Trials, label: str) -> None:
    rows = []
    for name in SETS:
        people: dict[str, Tally] = defaultdict(Tally)
        for household, path, result in trials.results(name):
            people[path.parent.name].add(household, path, result.name if result else None)
        missed = min((each for each in people.values() if each.family), key=lambda each: each.named / each.family)
        taken = max(people.values(), key=lambda each: each.strangers_named / max(each.strangers, 1))
        rows.append([SETS[name], missed.cells()[0], taken.cells()[1]])
    table(f"The worst-served person, {label}", ["set", "least often named", "most often named as a stranger"], rows)
