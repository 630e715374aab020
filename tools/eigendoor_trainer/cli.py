"""The `eigendoor` command. Each sub-command imports what it needs, so that the others start fast."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from edge_app.command import Parser, run
from edge_app.core.strictness import DEFAULT_STRICTNESS, STRANGER_RATES
from edge_app.errors import BadInput
from edge_app.prior import PRIOR_PATH

LAPTOP_MODULES = {"PIL", "pillow_heif", "rich"}


def main(argv: Sequence[str] | None = None) -> int:
    def body() -> int | None:
        arguments = _parser().parse_args(argv)
        try:
            return _dispatch(arguments)
        except ModuleNotFoundError as error:
            if (error.name or "").split(".")[0] not in LAPTOP_MODULES:
                raise
            raise BadInput(
                f'{error.name} is not installed; in the project\'s folder, run: pip install ".[train]"'
            ) from error

    return run("eigendoor", body)


def _dispatch(given: argparse.Namespace) -> int | None:
    match given.command:
        case "train":
            from eigendoor_trainer.train import train

            train(given.photos, given.output, given.prior, given.network, given.strangers)
        case "identify":
            from eigendoor_trainer.identify import identify

            return identify(given.model, given.images, given.strictness, given.json)
        case "watch":
            from eigendoor_trainer.watch import watch

            watch(given.model, given.source, given.strictness, given.json, given.save)
        case "evaluate":
            from eigendoor_trainer.evaluate import evaluate

            evaluate(given.photos, given.output, given.prior, given.network, given.strangers, given.strictness)
        case "deploy":
            from eigendoor_trainer.deploy import deploy

            deploy(given.model, given.target)
        case "demo":
            from eigendoor_trainer.demo import demo

            demo(given.folder)
    return None


def _parser() -> Parser:
    model, gallery, judging, lines = (Parser(add_help=False) for _ in range(4))
    model.add_argument("model", metavar="MODEL", type=Path, help="a model file made by train")
    gallery.add_argument("photos", metavar="PHOTOS", type=Path, help="a folder with one sub-folder a person")
    gallery.add_argument("--strangers", metavar="DIR", type=Path, help="photos of people who must never be named")
    gallery.add_argument("--network", metavar="FILE.tflite", type=Path, help="a face embedding network to use")
    gallery.add_argument("--prior", metavar="FILE.eigen", type=Path, default=PRIOR_PATH, help="a prior of your own")
    judging.add_argument(
        "--strictness", choices=STRANGER_RATES, default=DEFAULT_STRICTNESS, help="how sure a name must be (%(default)s)"
    )
    lines.add_argument("--json", action="store_true", help="print one JSON object a line")

    parser = Parser(prog="eigendoor", description="Face recognition for a household's door.")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, does: str, *parents: Parser) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=does, description=f"{does[0].upper()}{does[1:]}.", parents=parents)

    train = command("train", "make a model from folders of photos", gallery)
    train.add_argument("-o", "--output", metavar="MODEL", type=Path, required=True, help="the file to write")
    identify = command("identify", "say who is in each photo", model, judging, lines)
    identify.add_argument("images", metavar="IMAGE", nargs="+")
    watch = command("watch", "print an event for each visit in a video or at a camera", model, judging, lines)
    watch.add_argument(
        "--source", metavar="S", required=True, help="a video file, a camera's device or number, or a URL"
    )
    watch.add_argument("--save", metavar="OUT.mp4", type=Path, help="write the video with what was seen drawn on it")
    evaluate = command("evaluate", "say how well a household's photos will work", gallery, judging)
    evaluate.add_argument(
        "-o",
        "--output",
        metavar="PAGE.html",
        type=Path,
        default="eigendoor-report.html",
        help="the report (%(default)s)",
    )
    deploy = command("deploy", "give the daemon a model", model)
    deploy.add_argument("target", metavar="STATE_DIR", help="the daemon's state folder")
    demo = command("demo", "recognise made-up people in a made-up video")
    demo.add_argument("folder", metavar="DIR", type=Path, nargs="?", default="demo", help="where to work (%(default)s)")
    return parser
