"""Where the files for the board are: inside an installed package, and beside it in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
FIRMWARE_CONFIG = next(
    folder for folder in (_PACKAGE / "firmware_config", _PACKAGE.parent / "firmware_config") if folder.is_dir()
)
