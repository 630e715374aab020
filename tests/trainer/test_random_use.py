"""Random use of the whole loop. No crop is lost or doubled, and whoever is forgotten is in no stored model."""

import contextlib
import functools
import io
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from edge_app.adapters.model_loader import make_matcher
from edge_app.commands.exchange import Requests
from edge_app.errors import BadInput
from edge_app.formats.envelope import read_envelope
from edge_app.formats.exchange import PROTOCOL, Greeting
from edge_app.storage.entry_store import EntryStore
from eigendoor_trainer.device.client import Device
from eigendoor_trainer.device.history import changing_history, history_of
from eigendoor_trainer.device.records import readable_model
from eigendoor_trainer.review.contents import Contents
from eigendoor_trainer.review.doors import Doors
from eigendoor_trainer.review.labelling import LabellingSession
from eigendoor_trainer.review.retraining import Order, Retraining
from eigendoor_trainer.training.inbox_clustering import central_looks
from support.cli import STRANGER, contents, run, spooled, visit
from support.house import ANNA, BEN, COURIER, ZOE, House

FACES = {"anna": ANNA, "ben": BEN, "postman": STRANGER, "courier": COURIER, "zoe": ZOE}
FAMILY = {"Anna": "anna", "Ben": "ben", "Zoë": "zoe"}
NAMES = st.sampled_from(["Anna", "ben", "Postman", "Mum", "O'Brien", "O\u2019Brien"])
CHOICE = st.integers(0, 11)


@functools.cache
def entry_of(face, seed, person_id):
    return visit(FACES[face], seed, person_id)


def one_of(items, choice):
    return list(items)[choice % len(items)]


@pytest.fixture
def no_processes(monkeypatch):
    """The device's own code answers, in this process: starting it for each step would take most of the time."""

    def start(self, target):
        self.name, self.greeting = target, Greeting(protocol=PROTOCOL)

    def ask(self, request):
        answer = Requests(Path(self.name)).answer(read_envelope(io.BytesIO(request.envelope().encode())))
        return request.read_answer(answer.envelope())

    for name, method in {"__init__": start, "ask": ask, "close": lambda _: ""}.items():
        monkeypatch.setattr(Device, name, method)


class Household(RuleBasedStateMachine):
    def __init__(self, first_house, folder, prior, played):
        super().__init__()
        self.house = House(shutil.copytree(first_house.root, Path(tempfile.mkdtemp(dir=folder)) / "house"))
        self.photos, self.prior, self.played = self.house.photos, prior, played
        with changing_history(self.photos):
            self.faces = {photo: face for name, face in FAMILY.items() for photo in contents(self.photos / name)}
        self.contents, self.seed, self.forgotten = Contents(self.photos), 0, set()
        self.labelling = LabellingSession(self.contents)

    def pictures(self):
        """In the photo folder and in the spool, each as often as it is there."""
        spool = EntryStore(self.house.door / "spool")
        return Counter([*contents(self.photos), *(crop for key in spool.ids() for crop in spool.read(key).crops)])

    def models(self):
        return [readable_model(path) for path in self.house.root.rglob("*.eigen")]

    def act(self, action, name, card, some):
        folder = one_of(self.contents.read().inbox.values(), card)
        self.labelling.assign(folder.path.name, list(folder.visits)[:some], action, name)
        self.played[action] += 1

    def has_cards(self):
        return self.contents.read().inbox

    @initialize()
    def begin(self):
        self.come(list(FACES)[:4] * 2, False)
        self.sync()

    @rule(faces=st.lists(st.sampled_from(list(FACES)[:4]), min_size=1, max_size=2), named=st.booleans())
    def come(self, faces, named):
        people = readable_model(self.house.door / "model.eigen").people
        for face in faces:
            self.seed += 1
            (entry,) = spooled(self.house.door, entry_of(face, self.seed, people[0].id if named and people else ""))
            self.faces |= dict.fromkeys(entry.crops, face)

    @rule()
    def sync(self):
        self.house.sync()

    @precondition(has_cards)
    @rule(card=CHOICE, some=st.integers(1, 3), name=NAMES)
    def name(self, card, some, name):
        self.act("name", name, card, some)

    @precondition(has_cards)
    @rule(card=CHOICE, some=st.integers(1, 3), action=st.sampled_from(["split", "merge", "stranger"]), other=CHOICE)
    def split_merge_or_refuse(self, card, some, action, other):
        with contextlib.suppress(BadInput):  # into itself, or into Announced
            self.act(action, one_of(self.contents.read().inbox, other + 1), card, some)

    @rule()
    def undo(self):
        if step := self.labelling.next_undo(history_of(self.photos).last_forget):
            with contextlib.suppress(BadInput):  # renamed by hand since
                self.labelling.undo(step["id"])
                self.played["undo"] += 1

    @precondition(lambda self: self.contents.read().people)
    @rule(who=CHOICE, name=NAMES, by_hand=st.booleans())
    def rename(self, who, name, by_hand):
        person, (folder,) = one_of(self.contents.read().people.items(), who)
        with contextlib.suppress(BadInput):  # the name is taken
            if by_hand:
                self.seed += 1
                folder.path.rename(self.photos / f"{name} {self.seed}")
            else:
                self.labelling.rename(person.id, name)
            self.played["rename"] += 1

    @rule()
    def retrain(self):
        doors, agreed = Doors(self.photos, None, None, None), []
        with contextlib.suppress(BadInput):  # nobody is left
            while (outcome := Retraining(doors, Order(agreed=agreed), lambda *_: None).run()).choices:
                agreed = outcome.choices[0].request["agreed"]
            assert outcome.title == "Retrained and deployed"
            self.forgotten -= {person.id for person in doors.model().people}
            self.played["retrain"] += 1

    @rule()
    def rollback(self):
        self.played["rollback"] += run("deploy", "--rollback", self.house.door).code == 0

    @precondition(lambda self: self.contents.read().people)
    @rule(who=CHOICE)
    def forget(self, who):
        """Whoever is said to be a double is forgotten too, and must really have that face."""
        people = {person.name: (person, own[0]) for person, own in self.contents.read().people.items()}
        names, before = [one_of(people, who)], self.house.files()
        while (result := self.house.forget(names[0], *(f"--also={name}" for name in names[1:]))).code:
            assert self.house.files() == before
            names.append(result.err.split('--also "')[1].split('"')[0])
        filed = [path for name in names for path in people[name][1].files]
        faces = {self.faces[before[path]] for path in filed}
        announced = {content for path, content in before.items() if path.parent.name.startswith("seen-")}
        spool = {crop for crop in self.faces if crop not in before.values()}
        gone = self.faces.keys() - self.pictures().keys()
        assert {before[path] for path in filed} <= gone
        assert {self.faces[crop] for crop in gone - announced - spool} == faces
        self.faces = {crop: face for crop, face in self.faces.items() if crop not in gone}
        self.forgotten |= {people[name][0].id for name in names}
        if len(faces) == 1:
            for number, path in enumerate(filed):
                (self.house.root / f"{number}.probe").write_bytes(before[path])
            looks = central_looks(self.prior, (self.house.root / f"{n}.probe" for n in range(len(filed))), False)
            assert {make_matcher(model).match_looks([*looks.values()]).name for model in self.models()} == {None}
        self.played["forget"] += 1

    @invariant()
    def no_crop_is_lost_or_doubled(self):
        assert self.pictures() == Counter(self.faces.keys())

    @invariant()
    def nobody_who_is_forgotten_is_in_a_model(self):
        assert not self.forgotten & {person.id for model in self.models() for person in model.people}


def test_random_sequences(first_house, own_places, no_processes, tmp_path, prior):
    played, examples = Counter(), max(8, settings().max_examples // 50)
    run_state_machine_as_test(
        lambda: Household(first_house, tmp_path, prior, played),
        settings=settings(max_examples=examples, stateful_step_count=25, deadline=None),
    )
    assert set(+played) >= {"name", "merge", "split", "undo", "rename", "retrain", "rollback", "forget"}, played
