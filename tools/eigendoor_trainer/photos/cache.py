"""Remembers the faces found in each photo, so that an unchanged photo is read only once, wherever it is moved."""

import hashlib
import io
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import astuple, fields
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from edge_app import VERSION
from edge_app.adapters.files import make_folder
from edge_app.core.face import Face
from edge_app.core.imaging.geometry import LOOK_PX
from edge_app.core.look import Look, Quality
from edge_app.enrolment.photo_faces import PhotoFaces
from edge_app.errors import BadInput
from edge_app.formats.envelope import Envelope, read_envelope
from edge_app.formats.file_names import file_of, still_number
from edge_app.formats.model import Model
from eigendoor_trainer.photos.extraction import extract_faces

# A row's layout is part of its key, so that rows in another are never read.
LAYOUT = " ".join(each.name for each in fields(Quality))
KEPT_DAYS = 30  # since a photo was last used; this is how long the faces of a deleted photo stay
HASHED_BYTES, DIGEST_BYTES = 64 << 10, 32
SAVED_AT_ONCE = 200


def extract_faces_cached(model: Model, paths: Sequence[Path]) -> Iterator[PhotoFaces]:
    """As extract_faces(), but in any order."""
    today, keys = int(time.time() / 86_400), {path: _digest(path) for path in paths}
    keys = {path: digest and digest + model.space_id.encode() for path, digest in keys.items()}
    with closing(_open()) as database:
        missing, found = [], []
        for path, key in keys.items():
            if photo := _load(database, key, path):
                found.append((today, key, today))
                yield photo
            else:
                missing.append(path)
        _change(database, "UPDATE photos SET used = ? WHERE key = ? AND used != ?", found)
        _change(database, "DELETE FROM photos WHERE used < ?", [(today - KEPT_DAYS,)])
        rows: list[tuple[object, ...]] = []
        try:
            for photo in extract_faces(model, missing):
                if keys[photo.path] and not photo.problem:
                    rows.append((keys[photo.path], today, _encode(photo)))
                if len(rows) == SAVED_AT_ONCE:
                    _save(database, rows)
                yield photo
        finally:  # a training that is interrupted keeps what it has done
            _save(database, rows)


def keep_only(paths: Iterable[Path]) -> None:
    """Overwrites the faces of every other picture; failing that, deletes the whole cache."""
    kept = set(map(_digest, paths))
    try:
        with closing(_open()) as database, database:
            keys = database.execute("SELECT key FROM photos").fetchall()
            others = [(key,) for (key,) in keys if key[:DIGEST_BYTES] not in kept]
            database.executemany("DELETE FROM photos WHERE key = ?", others)
    except sqlite3.Error:
        _clear()


def _clear() -> None:
    for path in _path().parent.glob(f"{_path().name}*"):
        path.unlink(missing_ok=True)


def _path() -> Path:
    return user_cache_path("eigendoor", appauthor=False) / "looks.sqlite"


def _open() -> sqlite3.Connection:
    """Any failure here costs only time: a damaged cache is thrown away, and a missing one is never asked."""
    try:
        make_folder(_path().parent)
        _path().touch(0o600)
        database = sqlite3.connect(_path())
        database.executescript(
            "PRAGMA secure_delete = ON; CREATE TABLE IF NOT EXISTS photos (key BLOB PRIMARY KEY, used INT, looks BLOB);"
            "CREATE INDEX IF NOT EXISTS by_use ON photos (used)"
        )
        return database
    except (OSError, sqlite3.Error):
        with suppress(OSError):
            _clear()
        return sqlite3.connect(":memory:")


def _change(database: sqlite3.Connection, statement: str, rows: Sequence[tuple[object, ...]]) -> None:
    with suppress(sqlite3.Error), database:
        database.executemany(statement, rows)


def _save(database: sqlite3.Connection, rows: list[tuple[object, ...]]) -> None:
    _change(database, "INSERT OR REPLACE INTO photos VALUES (?, ?, ?)", rows)
    rows.clear()


def _digest(path: Path) -> bytes:
    """Empty for what cannot be read. An archive gives many files one size and date, so the start is read too."""
    with suppress(OSError):
        if file_of(path).is_file():
            with file_of(path).open("rb") as file:
                status = os.fstat(file.fileno())
                identity = f"{VERSION} {LAYOUT} {still_number(path)} "
                identity += f"{status.st_ino} {status.st_size} {status.st_mtime_ns} "
                return hashlib.sha256(identity.encode() + file.read(HASHED_BYTES)).digest()
    return b""


def _encode(photo: PhotoFaces) -> bytes:
    looks = [
        [look.face.points.tolist(), look.face.confidence, look.face.confident, astuple(look.quality), look.view]
        for look in photo.looks
    ]
    arrays = (
        (look.crop, *(v.astype(np.float32) for v in (look.embedding, look.gradient_embedding))) for look in photo.looks
    )
    parts = [array.tobytes() for own in arrays for array in own]
    return Envelope({"size": [photo.width, photo.height], "looks": looks}, parts).encode()


def _load(database: sqlite3.Connection, key: bytes, path: Path) -> PhotoFaces | None:
    with suppress(sqlite3.Error, BadInput, EOFError):
        for (content,) in database.execute("SELECT looks FROM photos WHERE key = ?", [key]).fetchall():
            envelope = read_envelope(io.BytesIO(content))
            looks, parts = [], iter(envelope.parts)
            for points, confidence, confident, quality, view in envelope.fields["looks"]:
                face = Face(np.array(points), confidence, confident)
                crop = np.frombuffer(next(parts), np.uint8).reshape(LOOK_PX, LOOK_PX)
                embedding, gradient_embedding = (np.frombuffer(next(parts), np.float32) for _ in range(2))
                looks.append(Look(face, crop, embedding, gradient_embedding, Quality(*quality), view))
            return PhotoFaces(path, looks, *envelope.fields["size"])
    return None
