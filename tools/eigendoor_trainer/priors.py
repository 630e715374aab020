"""Chooses the prior that training starts from: the shipped one or the user's, with any custom network."""

from dataclasses import replace
from pathlib import Path

from edge_app.adapters.model_loader import shipped_prior
from edge_app.formats.model import Model
from eigendoor_trainer.networks import installed_networks
from eigendoor_trainer.recipes import open_prior
from eigendoor_trainer.training.custom_network import with_network

BUILTIN = "builtin"


def choose_prior(path: Path, network: str | None) -> Model:
    """`network` is what --network gave: a file, BUILTIN, or nothing for the installed networks, if there are any."""
    recipe = open_prior(path)
    if network is None:
        networks = installed_networks()
        return networks.added_to(recipe) if networks else Model(recipe)
    recipe = replace(recipe, verifier=None)
    return Model(recipe if network == BUILTIN else with_network(recipe, Path(network)))


def default_prior() -> Model:
    return shipped_prior(installed_networks())
