"""The networks that this user has installed."""

import sys
from contextlib import suppress
from pathlib import Path

from platformdirs import user_data_path

from edge_app.adapters.files import make_folder, write_atomically
from edge_app.adapters.model_loader import open_networks
from edge_app.console import print_error
from edge_app.core.default_recipe import DefaultRecipe
from edge_app.core.look import VIEWS
from edge_app.errors import Fault
from edge_app.formats.model import Model
from edge_app.formats.networks import Networks
from edge_app.storage.layout import NETWORKS_FILE

DECLINED_FILE = "networks-declined"
OFFER = (
    "Two published networks (5 MB, from GitHub) name far more of a family, in sunglasses and masks too, and give no "
    "name to a print.\nDownload them now? [Y/n]: "
)
HINT = (
    "Using the built-in network. `eigendoor install-networks` names far more of a family, and gives no name to a print."
)


def networks_path() -> Path:
    return _folder() / NETWORKS_FILE


def installed_networks() -> Networks | None:
    return open_networks(networks_path())


def install_networks(folder: Path | None) -> None:
    from edge_app.storage.network_installer import fetch_networks, store_networks  # only this needs urllib and ssl

    store_networks(fetch_networks(folder), networks_path())


def offer_networks() -> None:
    """If they are missing: ask on a terminal, unless the answer was once no."""
    if networks_path().exists():
        return
    if sys.stdin.isatty() and sys.stderr.isatty() and not (_folder() / DECLINED_FILE).exists():
        print(OFFER, end="", file=sys.stderr, flush=True)
        answer = sys.stdin.readline()
        if answer and answer.strip().lower() in ("", "y", "yes"):
            try:
                install_networks(None)
            except Fault as error:
                print_error("eigendoor", error)
        elif answer:
            with suppress(OSError):
                make_folder(_folder())
                write_atomically(_folder() / DECLINED_FILE, b"")


def retraining_advice(model: Model, hint: bool = False) -> str:
    """What training again would gain, or nothing. With `hint`, that includes installing the networks."""
    if not isinstance(model.recipe, DefaultRecipe):
        return ""
    if len(model.recipe.space.stds) < len(VIEWS):  # one face space for every view
        return "This model has an earlier release's weights. Train again, without --prior, to find more faces."
    if model.recipe.has_verifier:
        return ""
    if networks_path().exists():
        return "This model does not use the installed networks. Train again, without --network, for more names."
    return HINT if hint else ""


def _folder() -> Path:
    return user_data_path("eigendoor", appauthor=False)
