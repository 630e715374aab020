"""Teaches the small network to give the teacher's embedding."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from edge_app.conversion.layers import Layer
from edge_app.core.arrays import FloatArray, ImageArray, l2_normalise
from edge_app.core.embedding.network import standardise
from edge_app.core.imaging.geometry import LOOK_PX
from eigendoor_prior.data.accessories import KINDS, draw_accessory
from eigendoor_prior.data.augmentation import degrade, draw
from eigendoor_prior.data.distillation_set import CANVAS_PX, STORED_PX, ZOOM, DistillationSet
from eigendoor_prior.data.pose_synthesis import turning
from eigendoor_prior.networks.layers import Trunk
from eigendoor_prior.networks.training_loop import train_loop

PLAN = [
    (16, 2, False),
    *[(32, 2, False), (32, 1, True)],
    *[(96, 2, False), (96, 1, True), (96, 1, True)],
    *[(128, 2, False), (128, 1, True), (128, 1, True)],
]
BATCH = 128
FEATURES = 256  # the network learns the teacher's embedding along this many of its principal axes
# It first learns only to point where the teacher does. After this share of the steps it must also be nearer to its own
# label than to any of NEGATIVES others, and some faces of each batch are changed and keep their label: TURNED on one of
# HEADS model heads, and DRESSED in an accessory.
COARSE_SHARE, NEGATIVES = 0.15, 2048
TURNED, HEADS, DRESSED = 6, 1000, 16

_ACCESSORIES = (*KINDS, "frames", "frames", "cap", "mask", "sunglasses")
_BOX = np.array([[0.2, 0.05], [0.8, 0.92]]) * STORED_PX
_V, _U = torch.meshgrid(*[(torch.arange(LOOK_PX) + 0.5) / LOOK_PX * 2 - 1] * 2, indexing="ij")
# A head as an egg with a nose, in half-widths of a look: enough to turn a face by some 20 degrees.
_DEPTH = 0.55 * torch.exp(-((_U / 0.62) ** 2) - (_V / 1.3) ** 2) + 0.2 * torch.exp(
    -((_U / 0.16) ** 2) - ((_V - 0.12) / 0.26) ** 2
)
_DEPTH -= 0.47  # the landmarks' own depth: alignment holds them still


class SmallNetwork(nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.trunk = Trunk(PLAN)
        self.head = nn.Linear(PLAN[-1][0] * (LOOK_PX // 16) ** 2, features)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.trunk(x).flatten(1))

    def layers(self) -> list[Layer]:
        return [*self.trunk.layers(), Layer(self.head.weight.detach().numpy(), self.head.bias.detach().numpy())]


def train_network(examples: DistillationSet, steps: int, seed: int, work: Path) -> tuple[list[Layer], FloatArray]:
    """The network's layers, and (n, 64, 64, 1) sample inputs for quantising them."""
    labels = examples.labels - examples.labels.mean(axis=0, dtype=np.float32)
    axes = np.linalg.eigh(labels.T @ labels)[1][:, -FEATURES:]
    targets, lights = torch.from_numpy(l2_normalise(labels @ axes)), torch.from_numpy(examples.light_maps)
    del labels
    shaping, reach = np.random.default_rng(seed), CANVAS_PX / ZOOM / LOOK_PX
    heads = torch.from_numpy(np.array([turning(STORED_PX, reach, shaping) for _ in range(HEADS)]))
    torch.manual_seed(seed)
    network = SmallNetwork(targets.shape[1])

    def loss(rng: np.random.Generator, step: int) -> Tensor:
        fine = step >= COARSE_SHARE * steps
        rows = rng.integers(len(targets), size=BATCH)
        faces = examples.faces[rows]
        if fine:
            places = rng.permutation(BATCH)
            for place in places[:DRESSED]:
                points = np.vstack([examples.landmarks[rows[place]], _BOX])
                faces[place] = draw_accessory(faces[place], points, rng.choice(_ACCESSORIES), rng)
            face_on = [place for place in places[DRESSED:] if _is_face_on(examples.landmarks[rows[place]])][:TURNED]
            faces[face_on] = _turned(faces[face_on], heads[rng.integers(HEADS, size=len(face_on))])
        embeddings = functional.normalize(network(_views(faces, lights)))
        right = (embeddings * targets[rows]).sum(dim=1, keepdim=True)
        if not fine:
            return 1 - right.mean()
        wrong = embeddings @ targets[rng.integers(len(targets), size=NEGATIVES)].T
        return 1 - right.mean() - 0.1 * functional.log_softmax(20 * torch.hstack([right, wrong]), dim=1)[:, 0].mean()

    train_loop(network, loss, steps=steps, rate=3e-3, decay=0.05, seed=seed, checkpoint=work / "network.pt")
    torch.manual_seed(seed)
    return network.layers(), _views(np.array(examples.faces[:600]), lights).permute(0, 2, 3, 1).numpy()


def _is_face_on(landmarks: FloatArray) -> bool:
    return bool(landmarks[2, 0] - landmarks[[0, 1, 3, 4], 0].mean() < 0.05 * STORED_PX)


def _turned(faces: ImageArray, heads: Tensor) -> ImageArray:
    """(n, 100, 100) faces on (n, 100, 100, 3) turned heads, each before a plain or patchy wall."""
    x = torch.from_numpy(faces)[:, None].float()
    x = functional.grid_sample(x, heads[..., :2], padding_mode="border", align_corners=False)
    patches = functional.interpolate(torch.randn(len(x), 1, 8, 8), x.shape[2:], mode="bilinear")
    wall = draw(len(x), 10, 250) + patches * draw(len(x), 0, 60, share=0.5)
    return wall.lerp(x, heads[:, None, :, :, 2])[:, 0].clamp(0, 255).round().byte().numpy()


def _views(faces: ImageArray, lights: Tensor) -> Tensor:
    """(n, 100, 100) mixtures -> (n, 1, 64, 64) inputs: relit, turned, misaligned, cropped, hidden and degraded."""
    n = len(faces)
    x = torch.from_numpy(faces)[:, None] / 255
    lit = torch.randperm(n)[: n // 6]
    light = (lights[torch.randint(len(lights), (len(lit),))][:, None] * draw(len(lit), 0.3, 1.1)).exp()
    x[lit] = (x[lit] * light / light[..., 30:80, 30:70].mean(dim=(2, 3), keepdim=True).sqrt()).clamp(max=1)

    def normal(spread: float) -> Tensor:
        return torch.randn(n, 1, 1, 1) * spread

    u = _U * torch.where(torch.rand(n, 1, 1, 1) < 0.5, -1, 1)
    u, v = u + _DEPTH * draw(n, -0.45, 0.45, share=0.5), _V + _DEPTH * draw(n, -0.3, 0.3, share=0.5)
    zoom, tilt = 1 + normal(0.035), normal(0.04)
    u, v = zoom * (1 + normal(0.02)) * u - tilt * v + normal(0.03), tilt * u + zoom * v + normal(0.03)
    # A tight photo ends inside the look, and its edge is repeated.
    tight = draw(n, 0.55, 0.9, share=0.15, otherwise=2)
    u = u.clamp(-tight + normal(0.05), tight + normal(0.05))
    v = v.clamp(-tight - 0.05 + normal(0.05), tight + 0.2 + normal(0.05))
    grid = torch.stack([u[:, 0], v[:, 0]], dim=-1) * (LOOK_PX * ZOOM / CANVAS_PX)
    x = functional.grid_sample(x, grid, padding_mode="border", align_corners=False)
    for row in torch.randperm(n)[: n // 24].tolist():
        top, left, height, width = (torch.rand(4) * torch.tensor([50, 50, 16, 16])).long().tolist()
        patch = (slice(top + 8, top + height + 16), slice(left, left + width + 8))
        x[row, 0][patch] = x[row - 1, 0].T[patch]
    x = degrade(x * 0.8, dark_share=0.12, blurred_share=0.19)
    return torch.from_numpy(standardise((x[:, 0] * 255).round().byte().numpy()))[:, None]
