"""The `eigendoor` command. Each sub-command imports what it needs, so that the others start fast."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from edge_app import VERSION
from edge_app.console import Parser, run
from edge_app.core.matching.rates import DEFAULT_STRICTNESS, TARGET_FPIR
from edge_app.errors import BadInput
from edge_app.prior import PRIOR_PATH

LAPTOP_MODULES = {"PIL", "pillow_heif", "rich", "flask", "jinja2", "werkzeug", "matplotlib"}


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


def _dispatch(args: argparse.Namespace) -> int | None:
    match args.command:
        case "train":
            from eigendoor_trainer.commands.train import train

            train(args.photos, args.output, args.prior, args.network, args.strangers, args.recipe, args.eigenfaces)
        case "identify":
            from eigendoor_trainer.commands.identify import identify

            return identify(args.model, args.images, args.strictness, args.json)
        case "watch":
            from eigendoor_trainer.commands.watch import watch

            watch(args.model, args.source, args.strictness, args.json, args.save, args.config, not args.no_liveness)
        case "evaluate":
            from eigendoor_trainer.commands.evaluate import evaluate

            evaluate(args.photos, args.output, args.prior, args.network, args.strangers, args.strictness)
        case "deploy":
            from eigendoor_trainer.commands.deploy import deploy, roll_back

            if args.rollback == bool(args.model):
                raise BadInput("give either a MODEL or --rollback; see eigendoor deploy --help")
            if args.rollback:
                roll_back(args.target, args.yes)
            else:
                deploy(args.model, args.target, args.yes, args.bring_back)
        case "sync":
            from eigendoor_trainer.commands.sync import sync

            sync(args.target, args.photos)
        case "review":
            from eigendoor_trainer.review.server import review

            review(args.photos, args.model, args.target, args.strangers, args.port, not args.no_browser)
        case "forget":
            from eigendoor_trainer.commands.forget import forget
            from eigendoor_trainer.training.forgetting import Wish

            wish = Wish(args.name, args.also, args.keep, args.model, args.target or [], args.laptop_only)
            forget(wish, args.photos, args.yes)
        case "retire":
            from eigendoor_trainer.commands.retire import retire

            retire(args.name, args.photos)
        case "explain":
            from eigendoor_trainer.commands.explain import explain

            explain(args.model, args.image, args.output, args.strictness)
        case "paper":
            from eigendoor_trainer.eigenfaces_1991.paper.report import paper

            paper(args.data, args.output)
        case "install-networks":
            from eigendoor_trainer.networks import install_networks

            install_networks(args.folder)
        case "demo":
            from eigendoor_trainer.commands.demo import demo

            demo(args.folder)
    return None


def _parser() -> Parser:
    model, gallery, strictness, json_output = (Parser(add_help=False) for _ in range(4))
    model.add_argument("model", metavar="MODEL", type=Path, help="a model file made by train")
    gallery.add_argument("photos", metavar="PHOTOS", type=Path, help="a folder with one sub-folder a person")
    gallery.add_argument("--strangers", metavar="DIR", type=Path, help="photos of people who must never be named")
    gallery.add_argument(
        "--network",
        metavar="FILE.tflite",
        help="a face embedding network of your own, or builtin for none of the installed ones",
    )
    gallery.add_argument("--prior", metavar="FILE.eigen", type=Path, default=PRIOR_PATH, help="a prior of your own")
    strictness.add_argument(
        "--strictness", choices=TARGET_FPIR, default=DEFAULT_STRICTNESS, help="how sure a name must be (%(default)s)"
    )
    json_output.add_argument("--json", action="store_true", help="print one JSON object a line")

    parser = Parser(prog="eigendoor", description="Face recognition for a household's door.")
    parser.add_argument("--version", action="version", version=f"eigendoor {VERSION}")
    command = parser.add_commands(required=True)

    networks = command("install-networks", "get the verifier and liveness, which train and evaluate then use")
    networks.add_argument("folder", metavar="FOLDER", type=Path, nargs="?", help="holds their files; no download")
    train = command("train", "make a model from folders of photos", gallery)
    train.add_argument("-o", "--output", metavar="MODEL", type=Path, required=True, help="the file to write")
    train.add_argument(
        "--recipe", choices=["default", "1991"], default="default", help="1991 is the paper's own system"
    )
    train.add_argument("--eigenfaces", metavar="N", type=int, help="how many, for the 1991 recipe (24)")
    identify = command("identify", "say who is in each photo", model, strictness, json_output)
    identify.add_argument("images", metavar="IMAGE", nargs="+")
    watch = command("watch", "print an event for each visit in a video or at a camera", model, json_output)
    watch.add_argument("--source", metavar="S", help="a video file, a camera's device or number, or a URL")
    watch.add_argument("--config", metavar="FILE", type=Path, help="a door's configuration, for its camera's settings")
    watch.add_argument("--strictness", choices=TARGET_FPIR, help="how sure a name must be (the door's, or normal)")
    watch.add_argument("--no-liveness", action="store_true", help="name prints and screens too")
    watch.add_argument("--save", metavar="OUT.mp4", type=Path, help="write the video with what was seen drawn on it")
    evaluate = command("evaluate", "say how well a household's photos will work", gallery, strictness)
    evaluate.add_argument(
        "-o",
        "--output",
        metavar="PAGE.html",
        type=Path,
        default="eigendoor-report.html",
        help="the report (%(default)s)",
    )
    device = "an SSH host such as pi@door.local, or a state folder on this computer"
    deploy = command("deploy", "give a device a model")
    deploy.add_argument("model", metavar="MODEL", type=Path, nargs="?", help="a model file made by train")
    deploy.add_argument("target", metavar="TARGET", help=device)
    deploy.add_argument("--rollback", action="store_true", help="with no MODEL: go back to the model before")
    deploy.add_argument("--bring-back", action="store_true", help="even if it holds a person who was forgotten there")
    sync = command("sync", "fetch a device's unknown faces into DIR/_inbox")
    sync.add_argument("target", metavar="TARGET", help=device)
    sync.add_argument("--photos", metavar="DIR", type=Path, required=True, help="the photo folder; made if it is new")
    review = command("review", "name visitors, retrain and aim the camera, in your browser")
    review.add_argument("--photos", metavar="DIR", type=Path, required=True, help="the photo folder")
    review.add_argument("--model", type=Path, help="the file to write (DIR's last deployed one, or DIR.eigen)")
    review.add_argument("--strangers", metavar="DIR", type=Path, help="as for train (as it was last given)")
    review.add_argument("--port", type=int, default=0, help="on 127.0.0.1 (any free one)")
    review.add_argument("--no-browser", action="store_true", help="only print the address")
    forget = command("forget", "remove a person from the photos, the inbox, the models and the devices")
    forget.add_argument("name", metavar="NAME")
    forget.add_argument("--also", metavar="NAME", action="append", default=[], help="another folder of the same person")
    forget.add_argument("--keep", metavar="NAME", action="append", default=[], help="a look-alike, who is to stay")
    forget.add_argument("--model", type=Path, action="append", default=[], help="besides those trained from DIR")
    forget.add_argument("--target", action="append", help=f"{device}, besides those used with DIR; may repeat")
    forget.add_argument("--laptop-only", action="store_true", help="leave devices out")
    review.add_argument("--target", action="append", help=f"{device}; may repeat (those used with DIR so far)")
    retire = command("retire", "stop using a device, or a model file that is gone, with a photo folder")
    retire.add_argument("name", metavar="TARGET|MODEL")
    for each in (forget, retire):
        each.add_argument("--photos", metavar="DIR", type=Path, help="the photo folder (./photos, or the last used)")
    for each in (deploy, forget):
        each.add_argument("--yes", "-y", action="store_true", help="do not ask first")
    explain = command("explain", "draw why a photo was or was not recognised", model, strictness)
    explain.add_argument("image", metavar="IMAGE", type=Path)
    explain.add_argument("-o", "--output", metavar="OUT.png", type=Path, required=True, help="the picture to write")
    paper = command("paper", "repeat the 1991 paper's experiments, and draw its figures")
    paper.add_argument(
        "data", metavar="DATA", type=Path, help="a folder with orl, yaleb and pointing04, or their test/"
    )
    paper.add_argument("-o", "--output", metavar="DIR", type=Path, required=True, help="where to write")
    demo = command("demo", "recognise made-up people in a made-up video")
    demo.add_argument("folder", metavar="DIR", type=Path, nargs="?", default="demo", help="where to work (%(default)s)")
    return parser
