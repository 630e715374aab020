"""`eigendoord container` and `eigendoord health`: the start and the check of the container, or of the app."""

import os
import subprocess
import sys
from pathlib import Path

from edge_app.adapters.files import make_folder
from edge_app.commands.home_assistant_app import TOKEN_VARIABLE, write_config
from edge_app.config import read_state_dir
from edge_app.errors import BadInput, Fault
from edge_app.storage.control_socket import ask_daemon
from edge_app.storage.layout import NETWORKS_FILE
from edge_app.storage.owner import become_owner

USER_ID = 10001  # the Dockerfile's
MAX_UNRESPONSIVE_S = 30  # as the unit's watchdog
NETWORKS_S = 120  # after which the daemon starts without them


def start(config_path: Path) -> None:
    """Becomes the daemon. The Supervisor starts an app as root, with its options in a file that only root can read."""
    folder = config_path.parent.resolve()
    if is_app := TOKEN_VARIABLE in os.environ:
        write_config(folder / "options.json", config_path, os.environ.pop(TOKEN_VARIABLE))
        os.environ.pop("HASSIO_TOKEN", None)  # its older name
    if not config_path.exists():
        raise BadInput("there is no configuration yet; run: docker compose run --rm eigendoor setup")
    state = Path(read_state_dir(config_path)).resolve()
    try:
        make_folder(state)
    except OSError as error:
        remedy = f"give the volume to the user {os.geteuid()}"
        raise BadInput(f"{state}: cannot be made ({error.strerror}); {remedy}") from error
    if is_app and os.geteuid() == 0:
        for path in (config_path, state, *state.rglob("*")):
            os.lchown(path, USER_ID, USER_ID)  # a restored backup belongs to root
        become_owner(state)
    daemon = [sys.executable, "-P", "-m", "edge_app", "--config", str(config_path)]
    if not (state / NETWORKS_FILE).exists() and not _succeeds([*daemon, "install-networks"]):
        print(
            "Going on with the built-in network, and with no liveness check. The next start tries again.",
            file=sys.stderr,
        )
    os.execv(daemon[0], daemon)


def health(config_path: Path) -> None:
    """A camera or broker that is away is no reason to restart the daemon, so it does not count."""
    answer = ask_daemon(Path(read_state_dir(config_path)), "status")
    if not answer:
        raise Fault("the daemon does not answer; see its log")
    if answer.fields["unresponsive_s"] > MAX_UNRESPONSIVE_S:
        raise Fault("a frame loop hangs; restart the daemon")
    print("running")


def _succeeds(command: list[str]) -> bool:
    """In a process of its own, which gives its memory back."""
    try:
        return subprocess.run(command, timeout=NETWORKS_S).returncode == 0
    except subprocess.TimeoutExpired:
        return False
