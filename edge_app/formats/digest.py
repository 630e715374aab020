"""A short hash, which stands for a thing that is not to be kept or sent itself."""

import hashlib

DIGEST = "[0-9a-f]{16}"


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
