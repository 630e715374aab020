"""The deployed model and the one before it. A swap that is cut short at any point leaves both whole."""

from pathlib import Path

from edge_app.adapters.files import flush_folder, write_atomically
from edge_app.adapters.model_loader import open_model
from edge_app.errors import BadInput, TooNew
from edge_app.formats.model import Model, encode
from edge_app.storage.layout import MODEL_FILE, OUTGOING_FILE, PREVIOUS_FILE


class ModelStore:
    """Whoever changes it holds the exchange's lock."""

    def __init__(self, folder: Path) -> None:
        self.current, self.previous = folder / MODEL_FILE, folder / PREVIOUS_FILE
        self._outgoing = folder / OUTGOING_FILE

    def install(self, model: Model) -> None:
        old = read_if_good(self.current)
        if old and old.id != model.id:
            write_atomically(self._outgoing, encode(old))
        write_atomically(self.current, encode(model))
        self.finish_swap()

    def read_previous(self) -> Model | None:
        """As it will be once any swap is finished."""
        return self._replaced() or read_if_good(self.previous)

    def finish_swap(self) -> None:
        if self._outgoing.exists():
            if self._replaced():
                self._outgoing.replace(self.previous)
            self._outgoing.unlink(missing_ok=True)
            flush_folder(self._outgoing.parent)

    def _replaced(self) -> Model | None:
        """The outgoing model, unless the swap was cut short before the new one took its place."""
        old = read_if_good(self._outgoing)
        current = old and read_if_good(self.current)
        return None if old and current and current.id == old.id else old


def read_if_good(path: Path) -> Model | None:
    try:
        return open_model(path)[0]
    except TooNew:
        raise
    except BadInput:
        return None
