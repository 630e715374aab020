"""Keeps a model that this device has no memory for from ever being read."""

from typing import IO

from edge_app.adapters import memory
from edge_app.errors import BadInput
from edge_app.formats.envelope import HEAD, MAX_BYTES, Envelope

ALWAYS_BYTES = 16 << 20  # any request without a network of the user's own, such as one to forget somebody
CHUNK_BYTES = 1 << 20


class AffordableRequests:
    """The exchange's input, less each request that is too large. That is skipped as it arrives, and refused."""

    def __init__(self, requests: IO[bytes], answers: IO[bytes]) -> None:
        self._requests, self._answers, self.read = requests, answers, requests.read

    def readline(self, limit: int) -> bytes:
        while head := HEAD.fullmatch(line := self._requests.readline(limit)):
            size = head[2].partition(b" ")[0]
            if not (size.isdigit() and ALWAYS_BYTES < int(size) <= MAX_BYTES):
                break
            try:
                memory.check_model_fits(int(size))
                break
            except BadInput as error:
                self._refuse(int(size), error)
        return line

    def _refuse(self, size: int, error: BadInput) -> None:
        while size and (chunk := self.read(min(size, CHUNK_BYTES))):
            size -= len(chunk)
        self._answers.write(Envelope({"error": str(error), "bad_input": True}).encode())
        self._answers.flush()
