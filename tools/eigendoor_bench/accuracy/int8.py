"""Whether the int8 graphs give the verdicts that float ones would."""

from dataclasses import replace
from pathlib import Path

from edge_app.adapters.model_loader import open_model
from edge_app.conversion.layers import followed_by
from edge_app.conversion.published import MBF, input_shape, load_fits
from edge_app.conversion.ranges import equalised
from edge_app.conversion.tflite_writer import float_graph
from eigendoor_bench.accuracy.trials import Trials
from eigendoor_bench.context import BUILT_IN, VERIFIER, Context
from eigendoor_bench.harness.cli import table
from eigendoor_bench.protocol import NEAR_FRONTAL, SETS, share
from eigendoor_trainer.recipes import open_prior

FLOAT_PRIOR = Path(__file__).parents[2] / "eigendoor_prior" / "float.eigen"
HOUSEHOLDS = 10


def int8_against_float(context: Context) -> None:
    twins = {"the built-in graphs": (context.priors[BUILT_IN], open_model(FLOAT_PRIOR)[0])}
    if context.networks:
        layers = followed_by(MBF.read((context.peers / MBF.name).read_bytes()), load_fits().whitening)
        graph = float_graph(equalised(layers, load_fits().verifier_ranges.channels), input_shape(MBF))
        floating = replace(context.networks, verifier=replace(context.networks.verifier, graph=graph))
        twins["the verifier"] = (context.priors[VERIFIER], floating.added_to(open_prior(context.prior_path)))
    names, rows = [name for name in SETS if name != NEAR_FRONTAL], []
    for label, pair in twins.items():
        both = [Trials(prior, context) for prior in pair]
        answers = [list(zip(*(_verdicts(trials, name) for trials in both), strict=True)) for name in names]
        for what, part in ("verdict", slice(None)), ("name, or none", slice(1, None)):
            same = [[a[part] == b[part] for a, b in own] for own in answers]
            pooled = [each for own in same for each in own]
            rows.append([f"{label}: the same {what}", *(share(sum(own), len(own), 2) for own in (*same, pooled))])
    table("int8 against float", ["", *(SETS[name] for name in names), "all pooled"], rows)


def _verdicts(trials: Trials, name: str) -> list[tuple[str | None, str | None]]:
    results = (result for *_, result in trials.results(name, households=HOUSEHOLDS))
    return [(result.verdict, result.name) if result else (None, None) for result in results]
