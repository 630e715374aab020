"""Trains the finder, and the proposer: a smaller network with the same output."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from edge_app.conversion.layers import Layer
from edge_app.core.arrays import FloatArray, ImageArray
from edge_app.core.detection import finder_io
from eigendoor_prior.data.augmentation import degrade
from eigendoor_prior.data.dataset import CFP, FAIRFACE, NO_FACES, Photo
from eigendoor_prior.networks.finder_crops import Crops, Placement, Targets
from eigendoor_prior.networks.layers import Plan, Trunk
from eigendoor_prior.networks.training_loop import train_loop

BATCH, KEPT_BATCHES = 96, 200
LARGE_SETS = (FAIRFACE, CFP, NO_FACES)  # the finder is trained without their held-out part, which sets its thresholds


@dataclass(frozen=True)
class Design:
    name: str
    plan: Plan
    cell_px: int
    point_weight: float  # in the loss
    uses: int = 1  # of each batch on average, where making one costs more than learning from it


FINDER = Design("finder", [(8, 2, False), (16, 2, False), (16, 1, False), (32, 2, False), *[(32, 1, False)] * 4], 1, 25)
PROPOSER = Design("proposer", [(16, 1, False, 1), (24, 2, False), *[(24, 1, False)] * 2], finder_io.CELL_PX, 10, 4)


class FinderNetwork(nn.Module):
    def __init__(self, design: Design) -> None:
        super().__init__()
        self.trunk = Trunk(design.plan, design.cell_px**2)
        self.head = nn.Linear(design.plan[-1][0], 1 + 2 * finder_io.POINTS)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.trunk(x))

    def layers(self) -> list[Layer]:
        weights, bias = self.head.weight.detach().numpy(), self.head.bias.detach().numpy()
        return [*self.trunk.layers(), Layer(weights[:, None, None], bias)]


def train_finder(
    design: Design, photos: Sequence[Photo], steps: int, seed: int, work: Path
) -> tuple[list[Layer], FloatArray]:
    """Its layers, and sample inputs for quantising them."""
    crops = Crops([photo for photo in photos if not (photo.held_out and photo.source in LARGE_SETS)])
    torch.manual_seed(seed)
    network = FinderNetwork(design)

    kept: deque[tuple[list[Placement], Tensor, Targets]] = deque(maxlen=KEPT_BATCHES if design.uses > 1 else 1)

    def loss(rng: np.random.Generator, step: int) -> Tensor:
        if fresh := step % design.uses == 0:  # as it is after a checkpoint
            placements, pictures, targets = crops.batch(BATCH, rng)
            kept.append((placements, functional.pixel_unshuffle(_quilt(_inputs(pictures)), design.cell_px), targets))
        placements, inputs, targets = kept[-1 if fresh else rng.integers(len(kept))]
        output = _unquilt(network(inputs))
        logits = output[..., 0] * finder_io.LOGIT_UNIT
        face, background, near = map(torch.from_numpy, (targets.face, targets.background, targets.near))
        fooled = (logits.detach().masked_fill(~background, -9).amax(dim=(1, 2)) > -1.5) & ~near.any(dim=(1, 2))
        crops.hard.extend(placements[index] for index in np.flatnonzero(fooled.numpy()))
        score_loss = functional.softplus(-logits[face]).sum() + functional.softplus(logits[background]).sum()
        wrong = output[..., 1:][near].view(-1, finder_io.POINTS, 2) - torch.from_numpy(targets.points)[near]
        # Errors count as shares of the face's size; the box matters less than the landmarks.
        weights = torch.tensor([1, 1, 1, 1, 1, 0.6, 0.6])[:, None] * 12
        point_loss = (wrong.abs() * weights / torch.from_numpy(targets.size_px)[near][:, None, None]).mean()
        return score_loss / BATCH + design.point_weight * point_loss

    train_loop(network, loss, steps=steps, rate=5e-3, decay=0.03, seed=seed, checkpoint=work / f"{design.name}.pt")
    torch.manual_seed(seed)
    samples = _inputs(crops.batch(600, np.random.default_rng(seed))[1])
    return network.layers(), functional.pixel_unshuffle(samples, design.cell_px).permute(0, 2, 3, 1).numpy()


def _inputs(pictures: ImageArray) -> Tensor:
    grey = degrade(torch.from_numpy(pictures)[:, None] / 255, dark_share=0.3, blurred_share=1 / 3)
    return torch.from_numpy(finder_io.INPUT_LEVELS)[(grey * 255).round().long()]


def _quilt(x: Tensor) -> Tensor:
    """Join crops two by two, so that the network cannot rely on padding that a whole frame does not have."""
    side = x.shape[-1]
    return x.view(-1, 2, 2, side, side).permute(0, 1, 3, 2, 4).reshape(-1, 1, 2 * side, 2 * side)


def _unquilt(y: Tensor) -> Tensor:
    side, channels = y.shape[1] // 2, y.shape[-1]
    return y.reshape(-1, 2, side, 2, side, channels).permute(0, 1, 3, 2, 4, 5).reshape(-1, side, side, channels)
