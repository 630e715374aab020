"""Forget, from the page: the list that the user has agreed to must be the list that is deleted."""

from collections.abc import Sequence
from pathlib import Path

from eigendoor_trainer.console import listed
from eigendoor_trainer.device.holders import Unreached
from eigendoor_trainer.priors import default_prior
from eigendoor_trainer.recipes import trainer_like
from eigendoor_trainer.review.jobs import Choice, Outcome, Report
from eigendoor_trainer.training.forgetting import OUT_OF_SIGHT, Wish, planned
from eigendoor_trainer.training.subject import MayBeTheSame


def forget(root: Path, wish: Wish, agreed: Sequence[str], report: Report) -> Outcome:
    request = {
        "task": "forget",
        "name": wish.name,
        "also": wish.also,
        "keep": wish.keep,
        "laptop_only": wish.laptop_only,
    }
    report("Looking in the photos, the models and the doors", None)
    try:
        with planned(root, wish, default_prior(), trainer_like) as plan:
            leaves = [("It leaves:", plan.leaves)] if plan.leaves else []
            if plan.deletes != list(agreed):
                choice = Choice(f"Forget {plan.name} for good", request | {"agreed": plan.deletes})
                lists = [("This deletes, for good:", plan.deletes), *leaves]
                return Outcome(f"Forget {plan.name}?", lists=lists, choices=[choice])
            report(f"Forgetting {plan.name}", None)
            return Outcome(f"{plan.name} is forgotten", lists=leaves, done=[*plan.carry_out(), OUT_OF_SIGHT])
    except Unreached as failure:
        choices = [] if failure.models else [Choice("Go on without the doors", request | {"laptop_only": True})]
        remedies = ["Put a moved model back."] * bool(failure.models) + failure.retiring
        return Outcome("Not forgotten", [str(failure)], done=remedies, choices=choices)
    except MayBeTheSame as doubt:
        name = doubt.names[0]
        choices = [
            Choice(f"Yes, forget {name} too", request | {"also": [*wish.also, name]}),
            Choice(f"No, keep {name}", request | {"keep": [*wish.keep, name]}),
        ]
        lines = [f"Most pictures of {listed(doubt.names)} look like {doubt.person.name}. Nothing has been deleted yet."]
        return Outcome(f"Is {name} the same person as {doubt.person.name}?", done=lines, choices=choices)
