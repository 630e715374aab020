"""Lets root work in the state folder as its owner."""

import os
from pathlib import Path

from edge_app.errors import BadInput


def become_owner(folder: Path) -> None:
    """What root wrote there, the daemon could not read."""
    owner = folder.stat()
    if os.name == "posix" and os.geteuid() == 0 and owner.st_uid != 0:
        os.setgroups([])
        os.setgid(owner.st_gid)
        os.setuid(owner.st_uid)
    if not os.access(folder, os.R_OK | os.X_OK):
        raise BadInput(f"{folder}: no permission; log in as the user who ran the installer, or use sudo")
