"""The `eigendoord` command. Each sub-command imports what it needs, once run() has limited numpy's threads."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import IO, cast

from edge_app import VERSION
from edge_app.console import Parser, run
from edge_app.settings import CONFIG_PATH

_SYSLOG_LEVELS = {logging.INFO: 6, logging.WARNING: 4}


def main(argv: Sequence[str] | None = None) -> int:
    return run("eigendoord", lambda: _dispatch(_parser().parse_args(argv)))


def _dispatch(args: argparse.Namespace) -> int | None:
    match args.command:
        case "setup":
            from edge_app.commands.setup import setup

            setup(args)
        case "doctor":
            from edge_app.commands.doctor import doctor

            return doctor(args.config)
        case "exchange":
            from edge_app.commands.affordable import AffordableRequests
            from edge_app.commands.exchange import exchange
            from edge_app.config import read_state_dir

            folder = args.state_dir or read_state_dir(args.config)
            requests = cast(IO[bytes], AffordableRequests(sys.stdin.buffer, sys.stdout.buffer))
            exchange(Path(folder).expanduser().absolute(), requests, sys.stdout.buffer)
        case "install-networks":
            from edge_app.commands.install_networks import install_networks_on_device

            install_networks_on_device(args.config, args.state_dir, args.folder)
        case "container":
            from edge_app.commands.container import start

            start(args.config)
        case "health":
            from edge_app.commands.container import health

            health(args.config)
        case _:
            from edge_app.adapters.imports import import_sparingly
            from edge_app.adapters.memory import economise

            economise()
            import_sparingly()
            from edge_app.daemon import serve

            _start_log()
            serve(args.config)
    return None


def _start_log() -> None:
    """The journal takes a line's level from its start, and adds the time itself."""
    if "JOURNAL_STREAM" in os.environ and not sys.stderr.isatty():
        for level in (logging.INFO, logging.WARNING, logging.ERROR):
            logging.addLevelName(level, f"<{_SYSLOG_LEVELS.get(level, 3)}>")
        logging.basicConfig(format="%(levelname)s%(message)s")
    else:
        logging.basicConfig(format="%(levelname)s: %(message)s")
    logging.getLogger("edge_app").setLevel(logging.INFO)  # and not picamera2's


def _parser() -> Parser:
    config_help = f"the configuration, in TOML ({CONFIG_PATH})"
    parser = Parser(prog="eigendoord", description="Watch cameras and announce who is at the door.")
    parser.add_argument("--config", metavar="FILE", type=Path, default=CONFIG_PATH, help=config_help)
    parser.add_argument("--version", action="version", version=f"eigendoor {VERSION}")
    config = Parser(add_help=False)  # --config may also follow the command
    config.add_argument("--config", metavar="FILE", type=Path, default=argparse.SUPPRESS, help=config_help)
    command = parser.add_commands(required=False)

    setup = command("setup", "ask for the camera and the broker, try both, and write the configuration", config)
    setup.add_argument("--source", metavar="S", help="picamera, a V4L2 device, a URL or a video file")
    setup.add_argument("--profile", metavar="NAME", help="the Pi camera module, such as module-3 or module-2-noir")
    setup.add_argument("--camera-id", metavar="NAME", help="names the camera in topics and in Home Assistant")
    setup.add_argument("--add-camera", action="store_true", help="add one more camera, and keep the others")
    setup.add_argument("--camera-username", metavar="NAME", help="a network camera's user name")
    setup.add_argument("--camera-password-file", metavar="FILE", type=Path, help="holds its password")
    setup.add_argument("--certificate", metavar="SHA256", help="the fingerprint of its certificate, if that changed")
    setup.add_argument("--host", help="the MQTT broker, or 'none'")
    setup.add_argument("--port", type=int, help="its port; 8883 turns TLS on")
    setup.add_argument("--username", help="its user name")
    setup.add_argument("--password-file", metavar="FILE", type=Path, help="holds its password; /dev/stdin will do")
    setup.add_argument("--ca-file", metavar="FILE", help="the certificate of a private CA; turns TLS on")
    for consent, what in (
        ("snapshot", "send pictures of visitors' faces to the broker"),
        ("scene", "send the camera's whole picture too"),
        ("teach", "let whoever can publish to the broker name visitors"),
    ):
        setup.add_argument(f"--{consent}", action=argparse.BooleanOptionalAction, help=what)
    setup.add_argument("--state-dir", metavar="DIR", help="holds the model and the spool")
    setup.add_argument("--yes", "-y", action="store_true", help="ask nothing; keep or default what is not given")
    setup.add_argument("--no-check", action="store_true", help="write the configuration without trying it")
    command("doctor", "check everything that the daemon needs, and say how to mend it", config)
    exchange = command(
        "exchange", "answer eigendoor's deploy, sync, review and forget, which run this over SSH", config
    )
    exchange.add_argument("--state-dir", metavar="DIR", help="in place of the configuration's")
    networks = command("install-networks", "get the verifier and liveness, for a device with no model", config)
    networks.add_argument("folder", metavar="FOLDER", type=Path, nargs="?", help="holds their files; no download")
    networks.add_argument("--state-dir", metavar="DIR", help="in place of the configuration's")
    command("container", "start the daemon in the container, getting the networks first", config)
    command("health", "exit with 0 if the daemon is running and responsive", config)
    return parser
