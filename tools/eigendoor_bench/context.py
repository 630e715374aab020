"""What every part of the benchmark is given."""

import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from edge_app.conversion.published import PUBLISHED
from edge_app.formats.model import Model
from edge_app.formats.networks import Networks
from edge_app.prior import PRIOR_PATH
from edge_app.storage.network_installer import fetch_networks

YUNET = "yunet_n_640_640.onnx"
MOBILEFACENET = "inference_model_993_quant.tflite"
VERIFIER, BUILT_IN = "verifier", "built-in"


@dataclass(frozen=True)
class Context:
    data: Path
    peers: Path  # holds the peers' weights
    work: Path  # removed afterwards
    households: int
    chart: Path | None = None  # where to draw the CPU figures
    sets: Path | None = None  # holds the clones of the larger public sets
    prior_path: Path = PRIOR_PATH

    @cached_property
    def networks(self) -> Networks | None:
        return fetch_networks(self.peers) if self.has("the verifier", *(each.name for each in PUBLISHED)) else None

    @cached_property
    def priors(self) -> dict[str, Model]:
        """With the networks, if their files are there, and without."""
        from eigendoor_trainer.recipes import open_prior  # the reference peer's process must not pay for this import

        recipe = open_prior(self.prior_path)
        return ({VERIFIER: self.networks.added_to(recipe)} if self.networks else {}) | {BUILT_IN: Model(recipe)}

    def set_folder(self, what: str, name: str) -> Path | None:
        """The folder of public sets, if it has this one. If not, says what is skipped."""
        if self.sets and (self.sets / name).is_dir():
            return self.sets
        print(f"\nSkipped {what}: no clone of {name} is in the folder of public sets.")
        return None

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.work))

    def has(self, what: str, *files: str) -> bool:
        """Whether the peers' folder has these files. If not, says what is skipped."""
        missing = [file for file in files if not (self.peers / file).exists()]
        if missing:
            print(f"\nSkipped {what}: {self.peers} has no {' or '.join(missing)}.")
        return not missing
