"""When each person was last in view. It changes as she comes and once she has gone, and not with every frame."""

from collections.abc import Iterable

from edge_app.formats.event import timestamp


class LastSeen:
    def __init__(self) -> None:
        self._present: dict[str, float] = {}  # by id, the latest sighting in Unix seconds
        self._times: dict[str, str] = {}

    def note(self, ids: Iterable[str], unix_time: float) -> None:
        for key in ids:
            if key not in self._present:
                self._set(key, unix_time)
            self._present[key] = unix_time

    def times(self, present: set[str]) -> dict[str, str]:
        """By id. The result is never changed afterwards."""
        for key in self._present.keys() - present:
            self._set(key, self._present.pop(key))
        return self._times

    def _set(self, key: str, unix_time: float) -> None:
        if text := timestamp(unix_time):
            self._times = self._times | {key: text}
