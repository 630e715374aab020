"""Reads one camera's commands, within a size and a rate, and says so when one is not understood."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from edge_app.adapters.mqtt import MAX_PACKET_BYTES
from edge_app.errors import BadInput
from edge_app.formats import topics
from edge_app.formats.commands import Command, parse_switch, parse_teaching
from edge_app.service.problems import Problems

BURST, PER_S = 10, 2  # teaching commands, and answers to what is not understood
COMPLAINT_S = 600.0  # how long a command that was not understood stays a problem
TOO_MANY = f"there are too many commands; send at most {PER_S} a second"
_KNOWN = (topics.SET_ENABLED, topics.TEST, topics.ASK_LOOK, *topics.TEACHING)


@dataclass
class Commands:
    enabled: bool | None = None
    test: bool = False
    look: bool = False
    teaching: list[Command] = field(default_factory=list)


class CommandReader:
    def __init__(self, may_teach: bool, refuse: Callable[[Command, str], None], problems: Problems) -> None:
        self._may_teach, self._refuse, self._problems = may_teach, refuse, problems
        self._commands = Commands()
        self._allowance, self._counted = float(BURST), time.monotonic()
        self._complained = self._flood_answered = -math.inf

    def read(self, topic: str, payload: bytes) -> None:
        """The privacy switch is obeyed whatever else floods in."""
        try:
            if len(payload) > MAX_PACKET_BYTES:
                raise BadInput(f"it is longer than {MAX_PACKET_BYTES >> 10} KB")
            if topic == topics.SET_ENABLED:
                self._commands.enabled = parse_switch(payload)
            elif topic == topics.TEST:
                self._commands.test = True
            elif topic == topics.ASK_LOOK:
                self._commands.look = True
            elif topic in topics.TEACHING:
                self._take(parse_teaching(topic, payload))
            else:
                raise BadInput(f"there is no such command; choose from {', '.join(_KNOWN)}")
        except BadInput as error:
            what = f"a command on {topic}" if topic in _KNOWN else "a command"
            self._complained = time.monotonic()
            self._problems.report("command", f"{what} was not understood: {error}")
            if self._is_allowed(Command(topic)):
                self._refuse(Command(topic), str(error))

    def collect(self) -> Commands:
        """What has been read since the last call."""
        if time.monotonic() > self._complained + COMPLAINT_S:
            self._problems.report("command", "")
        commands, self._commands = self._commands, Commands()
        return commands

    def _take(self, command: Command) -> None:
        if self._is_allowed(command):
            if self._may_teach:
                self._commands.teaching.append(command)
            else:
                self._refuse(command, "teaching is turned off; set mqtt.teach = true, or run eigendoord setup")

    def _is_allowed(self, command: Command) -> bool:
        """A token bucket. A flood is answered once a second, so that the answers are no flood themselves."""
        now = time.monotonic()
        self._allowance, self._counted = min(BURST, self._allowance + PER_S * (now - self._counted)), now
        if self._allowance >= 1:
            self._allowance -= 1
            return True
        if now >= self._flood_answered + 1:
            self._flood_answered = now
            self._refuse(command, TOO_MANY)
        return False
