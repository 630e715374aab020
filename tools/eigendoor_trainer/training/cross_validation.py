"""Tries each photo against a model trained without it."""

import dataclasses
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from edge_app.core.matching.class_vectors import DUPLICATE_SIMILARITY, fit_class_vectors
from edge_app.core.matching.matcher import IMPOSTOR, Matcher, MatchResult, Person
from edge_app.core.matching.rates import CONFUSABLE_FMR
from edge_app.enrolment.label_cleaning import Sample, embeddings
from edge_app.formats.file_names import by_occasion, file_of, occasion_of
from eigendoor_trainer.training.enrolment import Enrolment
from eigendoor_trainer.training.folder_checks import ENOUGH_PHOTOS

MAX_TRIALS = 40  # for each person, spread evenly over their photos; each trial refits that person
TURNED_YAW = 0.25  # Quality.yaw of a head about 20 degrees to one side
MIN_BRIGHTNESS_RATIO = 1.5  # of the brightest face to the darkest


@dataclass(frozen=True)
class Trial:
    sample: Sample
    result: MatchResult
    as_stranger: MatchResult  # with the person not enrolled at all


@dataclass(frozen=True)
class PersonEvaluation:
    person: Person
    trials: list[Trial]
    confusions: Counter[Person]  # how many photos came close to each other person
    advice: list[str]

    @property
    def named(self) -> int:
        return sum(trial.result.person == self.person for trial in self.trials)

    @property
    def misnamed(self) -> int:
        return sum(trial.result.person not in (None, self.person) for trial in self.trials)


def evaluations(enrolment: Enrolment, strictness: str) -> list[PersonEvaluation]:
    return [_evaluate_person(enrolment, owner, strictness) for owner in range(len(enrolment.model.people))]


def _evaluate_person(enrolment: Enrolment, owner: int, strictness: str) -> PersonEvaluation:
    model = enrolment.model
    person, calibration = model.people[owner], model.calibration
    samples, strangers = enrolment.selections[person].used, [sample.look for sample in enrolment.strangers.used]
    others = model.classes.without(owner)
    without = Matcher(model.people, others, calibration, strictness)
    vectors, trials, confusions = embeddings(samples), [], Counter[Person]()
    occasions = np.array([occasion_of(sample.path) for sample in samples])
    for index in np.unique(np.linspace(0, len(samples) - 1, MAX_TRIALS).round().astype(int)):
        sample, vector = samples[index], vectors[index]
        close = others.owners[others.vectors @ vector > calibration.pairs.threshold_at(CONFUSABLE_FMR)]
        confusions.update(model.people[other] for other in set(close) - {IMPOSTOR})
        # Its near-duplicates and the rest of its visit or video are held out with it, or each would match the next.
        apart = (vectors @ vector <= DUPLICATE_SIMILARITY) & (occasions != occasions[index])
        rest = [samples[row].look for row in np.flatnonzero(apart)]
        if rest:
            own = fit_class_vectors([rest], strangers, calibration)
            own = own.select(own.owners != IMPOSTOR)
            classes = others.extended(replace(own, owners=own.owners + owner))
            result = Matcher(model.people, classes, calibration, strictness).match_looks([sample.look])
            trials.append(Trial(sample, result, without.match_looks([sample.look])))
    evaluation = PersonEvaluation(person, trials, confusions, [])
    return dataclasses.replace(evaluation, advice=_advice(evaluation, samples))


def _advice(evaluation: PersonEvaluation, samples: list[Sample]) -> list[str]:
    advice, count = [], len(by_occasion(sample.path for sample in samples))
    if count < ENOUGH_PHOTOS:
        advice.append(f"{ENOUGH_PHOTOS - count} or more further photos, from different days")
    elif not evaluation.trials:
        advice.append("photos from different days: these are all nearly the same")
    if missed := {file_of(trial.sample.path).name: 0 for trial in evaluation.trials if trial.result.person is None}:
        advice.append(f"more like {', '.join(list(missed)[:3])}, which the other photos do not cover")
    if all(sample.look.quality.yaw < TURNED_YAW for sample in samples):
        advice.append("a photo with the head turned a little to one side")
    brightness = [sample.look.crop[16:56, 16:48].mean() for sample in samples]
    if max(brightness) < MIN_BRIGHTNESS_RATIO * min(brightness):
        advice.append("a photo in other light, such as the door's at dusk")
    return advice
