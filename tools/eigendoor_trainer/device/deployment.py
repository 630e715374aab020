"""Sends a model to a door, and says beforehand what that would change."""

import io

from edge_app.core.default_recipe import DefaultRecipe
from edge_app.errors import BadInput, Fault, TooNew
from edge_app.formats import exchange
from edge_app.formats.model import Model, decode, encode
from edge_app.formats.names import name_key
from eigendoor_trainer.console import listed
from eigendoor_trainer.device.client import Device
from eigendoor_trainer.device.records import lessons_in


class StoredModels:
    """What a door holds. The model before is fetched only if it is asked for."""

    def __init__(self, device: Device, previous: bool = False) -> None:
        answer = device.ask(exchange.GetModels(previous=previous))
        try:
            models = [decode(io.BytesIO(part)) if part else None for part in answer.parts]
        except TooNew as error:
            raise TooNew(f"{device.name}: {error} on this computer") from error
        except BadInput as error:
            raise Fault(f"{device.name}: the model that it sent is {error}") from error
        self.current, self.previous = [*models, None, None][:2]
        self._forgotten = answer.forgotten

    def returning(self, model: Model) -> list[str]:
        """The names of those in the model whom the door was told to forget."""
        return [person.name for person in exchange.forgotten_among(model.people, self._forgotten)]


def surprises(old: Model | None, new: Model) -> list[str]:
    """What must not happen to a door unasked, each as a sentence."""
    if old is None:
        return []
    ids, names = {person.id for person in new.people}, {name_key(person.name) for person in new.people}
    gone, found = [person.name for person in old.people if person.id not in ids], []
    if dropped := [name for name in gone if name_key(name) not in names]:
        found.append(f"{listed(dropped, 20)} will no longer be known.")
    if replaced := [name for name in gone if name_key(name) in names]:
        found.append(f"{listed(replaced, 20)} will get a new id, and so a new entity in Home Assistant.")
    if _recogniser(old) != _recogniser(new):
        found.append(f"It will change from {_recogniser(old)} to {_recogniser(new)}.")
    elif old.recipe.independent_of_people and old.space_id != new.space_id:
        found.append(f"It will change to another version of {_recogniser(new)}.")
    return found


def renamings(old: Model | None, new: Model) -> list[str]:
    names = {person.id: person.name for person in old.people} if old else {}
    return [
        f"{names[person.id]} is now called {person.name}, and keeps the id {person.id}."
        for person in new.people
        if names.get(person.id, person.name) != person.name
    ]


def _recogniser(model: Model) -> str:
    if not isinstance(model.recipe, DefaultRecipe):
        return "the 1991 recipe"
    if model.recipe.has_verifier:
        return "the installed networks"
    return "a network of your own" if model.recipe.custom_network else "the built-in network"


def send_model(model: Model, device: Device, bring_back: bool = False) -> str:
    """Returns what to tell the user."""
    answer = device.ask(exchange.Deploy(parts=[encode(model)], bring_back=bring_back, lessons=lessons_in(model)))
    if answer.model_id != model.id:
        raise Fault(f"{device.name}: it stored another model than {model.id}; upgrade eigendoor there")
    return f"Deployed model {model.id} to {device.name}. {daemon_report(answer, device)}"


def daemon_report(answer: exchange.Installed, device: Device) -> str:
    if answer.running and answer.running != answer.model_id:
        raise Fault(
            f"{device.name}: the model is stored, but the daemon stays on {answer.running}; run eigendoord doctor there"
        )
    return "The daemon is using it." if answer.running else "No daemon is running there; it will use it when it starts."
