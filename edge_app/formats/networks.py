"""The file that `install-networks` writes: an envelope with the verifier's calibration and the two graphs."""

from dataclasses import dataclass, replace
from typing import IO

from edge_app.core.default_recipe import DefaultRecipe, VerifierStage
from edge_app.errors import BadInput
from edge_app.formats.envelope import Envelope, read_envelope
from edge_app.formats.model import Model
from edge_app.formats.recipes import read_verifier, write_verifier


@dataclass(frozen=True, eq=False)
class Networks:
    verifier: VerifierStage
    liveness: bytes

    def encode(self) -> bytes:
        return Envelope({"verifier": write_verifier(self.verifier)}, [self.verifier.graph, self.liveness]).encode()

    def added_to(self, prior: DefaultRecipe) -> Model:
        return Model(replace(prior, verifier=self.verifier), liveness=self.liveness)


def decode_networks(file: IO[bytes]) -> Networks:
    """Raises BadInput."""
    try:
        envelope = read_envelope(file)
        verifier, liveness = envelope.parts
        return Networks(read_verifier(envelope.fields["verifier"], verifier), liveness)
    except (EOFError, LookupError, TypeError, ValueError) as error:
        raise BadInput("damaged") from error
