"""`eigendoor identify`: who is in these photos."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from edge_app.adapters.model_loader import make_matcher, open_model
from edge_app.console import print_error, printable
from edge_app.core.look import REASONS
from edge_app.core.matching.matcher import Matcher
from edge_app.enrolment.photo_faces import PhotoFaces
from edge_app.errors import BadInput
from eigendoor_trainer.photos.extraction import extract_faces


def identify(model_path: Path, files: Sequence[str], strictness: str, as_json: bool) -> int:
    """Prints one line a file. An unreadable file has no faces, is reported, and makes the exit code 2."""
    model, _ = open_model(model_path)
    matcher, code = make_matcher(model, strictness), 0
    for file, photo in zip(files, extract_faces(model, [Path(file) for file in files]), strict=True):
        if photo.problem:
            print_error("eigendoor", BadInput(f"{file}: {photo.problem}"))
            code = 2
        faces = _faces(photo, matcher)
        if as_json:
            print(json.dumps({"file": file, "faces": faces}, ensure_ascii=False))
        else:
            words = [
                f"{face['name'] or face['verdict']} ({REASONS.get(face['reason']) or format(face['score'], '.2f')})"
                for face in faces
            ]
            print(printable(f"{file}: {', '.join(words) or ('unreadable' if photo.problem else 'no face')}"))
    return code


def _faces(photo: PhotoFaces, matcher: Matcher) -> list[dict[str, Any]]:
    results = [matcher.match_looks([look]) for look in photo.looks]
    return [
        {
            "box": look.face.box_within(photo.width, photo.height),
            "verdict": result.verdict,
            "name": result.name,
            "score": round(result.score, 3),
            "reason": result.reason,
        }
        for look, result in zip(photo.looks, results, strict=True)
    ]
