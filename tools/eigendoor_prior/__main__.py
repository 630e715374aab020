"""`python -m eigendoor_prior DATA --networks DIR`: rebuilds the prior. Run it again to go on from a checkpoint."""

import logging
from pathlib import Path

from edge_app.console import Parser, run
from edge_app.errors import BadInput
from edge_app.prior import NETWORK_FITS_PATH, PRIOR_PATH, PROPOSER_PATH


def main() -> None:
    parser = Parser(prog="eigendoor_prior", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with faces.csv, the photos that it lists, and no_faces/")
    parser.add_argument("--networks", type=Path, help="holds the published networks; without it, no small network")
    parser.add_argument("--public-sets", type=Path, help="holds clones of FairFace, CFP and FIW; needs YuNet too")
    parser.add_argument("--work", type=Path, default="build/prior", help="for checkpoints (%(default)s)")
    parser.add_argument("--output", type=Path, help="a folder for the results, in place of the source tree")
    parser.add_argument("--effort", type=float, default=1.0, help="scales the steps and the mixtures (%(default)s)")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    for path in (given.data / "faces.csv", given.data / "no_faces", given.networks, given.public_sets):
        if path and not path.exists():
            raise BadInput(f"{path}: not found; docs/model-card.md says what is needed")
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")

    from eigendoor_prior.rebuild import (  # only now that run() has limited the libraries' threads
        Inputs,
        Outputs,
        rebuild,
    )
    from eigendoor_trainer.synthetic import faces

    outputs = [PRIOR_PATH, Path(__file__).with_name("float.eigen"), NETWORK_FITS_PATH, faces.PATH, PROPOSER_PATH]
    if given.output:
        given.output.mkdir(parents=True, exist_ok=True)
        outputs = [given.output / path.name for path in outputs]
    rebuild(
        Inputs(given.data, given.public_sets, given.networks, given.effort, given.seed), given.work, Outputs(*outputs)
    )


raise SystemExit(run("eigendoor_prior", main))
