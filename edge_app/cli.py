"""The `eigendoord` command."""

import logging
from collections.abc import Sequence
from pathlib import Path

from edge_app.command import Parser, run


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(prog="eigendoord", description="Watch a camera and announce who is at the door.")
    parser.add_argument("--config", metavar="FILE", type=Path, required=True, help="the configuration, in TOML")

    def body() -> None:
        arguments = parser.parse_args(argv)
        logging.basicConfig(level=logging.INFO, format="%(levelname)s: %(message)s")
        # These load numpy, which has to wait until run() has limited its threads.
        from edge_app.config import read_config
        from edge_app.daemon import serve

        serve(read_config(arguments.config))

    return run(parser.prog, body)
