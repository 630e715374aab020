"""The two published networks: where they come from, and how they become int8 graphs."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from edge_app.conversion.espdl import read_espdl
from edge_app.conversion.layers import Layer, followed_by
from edge_app.conversion.minifasnet import read_minifasnet
from edge_app.conversion.ranges import Ranges, ranged_graph
from edge_app.core.imaging.crops import ARCFACE_PX, SURROUNDINGS_PX
from edge_app.formats.networks import Networks
from edge_app.formats.recipes import read_verifier
from edge_app.prior import NETWORK_FITS_PATH


@dataclass(frozen=True)
class Published:
    repository: str  # on GitHub
    commit: str
    path: str
    sha256: str
    size: int  # bytes
    read: Callable[[bytes], list[Layer]]
    side_px: int  # of its square, three-channel input

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


MBF = Published(
    "espressif/esp-dl",
    "12c0616de145b704e1149c474b9a1e852e631d67",
    "models/human_face_recognition/models/p4/human_face_feat_mbf_s8_v1.espdl",
    "0cd2629f7111b821f419531d0d3ff33d81018391fa57039acd1022a4531cfd48",
    3_522_832,
    read_espdl,
    ARCFACE_PX,
)
MINIFASNET = Published(
    "minivision-ai/Silent-Face-Anti-Spoofing",
    "b6d5f04ad78778917853b25c778acef6d5626d15",
    "resources/anti_spoof_models/2.7_80x80_MiniFASNetV2.pth",
    "a5eb02e1843f19b5386b953cc4c9f011c3f985d0ee2bb9819eea9a142099bec0",
    1_849_453,
    read_minifasnet,
    SURROUNDINGS_PX,
)
PUBLISHED = (MBF, MINIFASNET)


@dataclass(frozen=True, eq=False)
class NetworkFits:
    """What we have measured of the networks on our training faces."""

    whitening: Layer  # of the verifier's features; it is folded into the last layer
    verifier_ranges: Ranges
    liveness_ranges: Ranges
    verifier_fields: dict[str, Any]  # its calibration, as a manifest stores it

    def save(self, path: Path) -> None:
        np.savez_compressed(
            path,
            whitening=self.whitening.weights.astype(np.float16),
            whitening_bias=self.whitening.bias.astype(np.float16),
            verifier_channels=self.verifier_ranges.channels,
            verifier_spans=self.verifier_ranges.spans,
            liveness_channels=self.liveness_ranges.channels,
            liveness_spans=self.liveness_ranges.spans,
            verifier_fields=json.dumps(self.verifier_fields),
        )


def load_fits(path: Path = NETWORK_FITS_PATH) -> NetworkFits:
    with np.load(path) as stored:
        return NetworkFits(
            Layer(stored["whitening"].astype(float), stored["whitening_bias"].astype(float)),
            Ranges(stored["verifier_channels"], stored["verifier_spans"]),
            Ranges(stored["liveness_channels"], stored["liveness_spans"]),
            json.loads(str(stored["verifier_fields"])),
        )


def convert(verifier_file: bytes, liveness_file: bytes, fits: NetworkFits) -> Networks:
    """From the two files, whose hashes have been checked."""
    verifier = ranged_graph(
        followed_by(MBF.read(verifier_file), fits.whitening), input_shape(MBF), fits.verifier_ranges
    )
    liveness = ranged_graph(MINIFASNET.read(liveness_file), input_shape(MINIFASNET), fits.liveness_ranges)
    return Networks(read_verifier(fits.verifier_fields, verifier), liveness)


def input_shape(network: Published) -> tuple[int, ...]:
    return 1, network.side_px, network.side_px, 3
