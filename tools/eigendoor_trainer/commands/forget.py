"""`eigendoor forget`: says what removing a person deletes and what it leaves, asks, and does it."""

from pathlib import Path

from edge_app.errors import BadInput
from eigendoor_trainer.console import confirmed, say
from eigendoor_trainer.device.holders import Unreached
from eigendoor_trainer.device.records import photo_folder
from eigendoor_trainer.priors import default_prior
from eigendoor_trainer.recipes import trainer_like
from eigendoor_trainer.training.forgetting import ANY_DOOR, OUT_OF_SIGHT, Wish, planned


def forget(wish: Wish, photos: Path | None, yes: bool) -> None:
    try:
        _forget(wish, photo_folder(photos), yes)
    except Unreached as failure:
        remedies = ["Name a moved model's new place with --model"] * bool(failure.models) + failure.retiring
        remedies += ["--laptop-only leaves doors out"] * bool(failure.doors)
        raise failure.kind(". ".join([str(failure), *remedies])) from failure


def _forget(wish: Wish, root: Path, yes: bool) -> None:
    with planned(root, wish, default_prior(), trainer_like) as plan:
        say(f"Forgetting {plan.name} deletes, for good:", *(f"  {line}" for line in plan.deletes))
        if plan.leaves:
            say("It leaves:", *(f"  {line}{'; name one with --target' * (line == ANY_DOOR)}" for line in plan.leaves))
        if not (yes or confirmed("Delete them?")):
            raise BadInput("nothing was deleted; answer y, or add --yes")
        said = plan.carry_out()
    say(*said, f"{plan.name} is forgotten{', but for what is left above' * bool(plan.leaves)}. {OUT_OF_SIGHT}")
