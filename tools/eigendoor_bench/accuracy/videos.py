"""Visits in real and synthetic video, through `eigendoor watch`."""

from collections import Counter
from pathlib import Path

import cv2

from edge_app.adapters.model_loader import open_model
from edge_app.prior import PRIOR_PATH
from eigendoor_bench.context import Context
from eigendoor_bench.harness.cli import eigendoor, frames_of, json_lines, stills, table, train
from eigendoor_bench.protocol import draw_households, photos_of
from eigendoor_trainer.commands.demo import write_portraits
from eigendoor_trainer.drawing.video_writer import writing_video
from eigendoor_trainer.synthetic import scenes


def videos(context: Context) -> None:
    video = context.data / "video"
    doorway = json_lines("watch", PRIOR_PATH, "--source", video / "doorway.mp4")
    kinds = dict(Counter(event["event_type"] for event in doorway))
    rows = [["doorway, nobody enrolled", f"{len({event['visit_id'] for event in doorway})} visits: {kinds}"]]
    model = train(next(draw_households(photos_of(context.data, "lfw"), 1)).enrolled, context.folder())
    empty = [*sorted((video / "no_faces").iterdir()), _changing_light(context)]
    events = sum(len(json_lines("watch", model, "--source", clip)) for clip in empty)
    rows.append(["no_faces, and a cloud and a lamp over a wall with a portrait", f"{events} events"])
    table("Video", ["", "result"], [*rows, *signers(context), _strangers(context), *_standing(context)])


def _names(model: Path, clip: Path) -> set[str]:
    return {event["name"] for event in json_lines("watch", model, "--source", clip)} - {None}


def signers(context: Context, *options: object) -> list[list[str]]:
    """In round n, each signer is enrolled from their nth clip, going round again if they have fewer."""
    clips = {folder.name: sorted(folder.iterdir()) for folder in sorted((context.data / "video" / "signers").iterdir())}
    rounds = []
    for round_number in range(max(map(len, clips.values()))):
        folder = context.folder()
        enrolled = {name: own[round_number % len(own)] for name, own in clips.items()}
        model = train({name: stills(clip, folder) for name, clip in enrolled.items()}, folder, *options)
        tried = [
            (name, clip)
            for name, own in clips.items()
            if round_number < len(own)
            for clip in own
            if clip != enrolled[name]
        ]
        rounds.append([(name, _names(model, clip)) for name, clip in tried])

    def result(trials: list[tuple[str, set[str]]]) -> str:
        named, wrong = sum(name in names for name, names in trials), sum(bool(names - {name}) for name, names in trials)
        return f"{named} of {len(trials)} trials named, {wrong} wrongly"

    every = [trial for trials in rounds for trial in trials]
    return [["signers, enrolled from the first clip", result(rounds[0])], ["signers, each clip in turn", result(every)]]


def _strangers(context: Context) -> list[str]:
    """Each person alone in a household, where the threshold is lowest, against every clip without them."""
    video = context.data / "video"
    clips = {clip: clip.parent.name for clip in sorted(video.glob("signers/*/*"))}
    clips |= {clip: clip.stem for clip in sorted(video.glob("talking/*"))}
    crowds = [video / "doorway.mp4", *sorted(video.glob("distant/*"))]
    named = trials = 0
    for name, first in {name: clip for clip, name in reversed(clips.items())}.items():
        folder = context.folder()
        model = train({name: stills(first, folder)}, folder)
        others = [clip for clip, owner in clips.items() if owner != name] + crowds
        named, trials = named + sum(bool(_names(model, clip)) for clip in others), trials + len(others)
    return ["signers, talking, doorway and distant as strangers to one another", f"{named} of {trials} trials named"]


def _standing(context: Context) -> list[list[str]]:
    """A drawn face may well be called flat, so liveness is off."""
    clip, model = standing_clip(context)
    analyser = open_model(model)[1]
    greys = (cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) for frame in frames_of(clip))
    first = next(
        n for n, grey in enumerate(greys) if any(not look.quality.reject_reason for look in analyser.looks(grey))
    )
    rows = []
    for who, used in (("family", model), ("a stranger", PRIOR_PATH)):
        events = [line.split() for line in eigendoor("watch", used, "--source", clip, "--no-liveness").splitlines()]
        times = [60 * int(when[:2]) + float(when[3:]) - first / scenes.FPS for when, *_ in events]
        result = ", ".join(
            f"{e[1]} {time:.1f} s after the first clear frame" for e, time in zip(events, times, strict=True)
        )
        rows.append([f"{who} walks up and stands still for a minute (made-up)", result or "no event"])
    return rows


def standing_clip(context: Context) -> tuple[Path, Path]:
    """A video of someone who stays for a minute, and a model that knows them."""
    folder = context.work / "standing"
    if not folder.exists():
        person = scenes.figure(11)
        write_portraits(person, folder / "photos" / "Anna", 5)
        eigendoor("train", folder / "photos", "-o", folder / "home.eigen")
        with writing_video(folder / "clip.mp4", scenes.FPS) as video:
            for picture in scenes.doorway([scenes.walk_up(person, 1, 60)], 66):
                video.write(picture)
    return folder / "clip.mp4", folder / "home.eigen"


def _changing_light(context: Context) -> Path:
    path = context.folder() / "light.mp4"
    with writing_video(path, scenes.FPS) as video:
        for picture in scenes.changing_light([scenes.hung(scenes.figure(11))]):
            video.write(picture)
    return path
