"""What a door camera does to a picture, applied at random to a batch: uneven light, blur, darkness, noise."""

import torch
from torch import Tensor
from torch.nn import functional


def draw(count: int, low: float, high: float, share: float = 1.0, otherwise: float = 0.0) -> Tensor:
    """(count, 1, 1, 1) uniform values, of which only a share are drawn; the rest are `otherwise`."""
    values = torch.empty(count, 1, 1, 1).uniform_(low, high)
    return torch.where(torch.rand(count, 1, 1, 1) < share, values, otherwise)


def degrade(pictures: Tensor, dark_share: float, blurred_share: float) -> Tensor:
    """(n, 1, height, width) in 0..1 -> the same, in steps of 1/255. The batch's order must be random."""
    count, _, height, width = pictures.shape
    light = functional.interpolate(torch.randn(count, 1, 3, 3), (height, width), mode="bilinear", align_corners=True)
    # An infrared lamp beside the lens burns out the middle of a face, and leaves the rest dark.
    off_centre = torch.linspace(-1, 1, height)[:, None] ** 2 + torch.linspace(-1, 1, width) ** 2
    x = pictures * (light * draw(count, 0, 0.5, share=0.6) + (0.45 - off_centre) * draw(count, 0, 1.2, share=0.1)).exp()
    x = (x.clamp_min(1e-4).log() * draw(count, -0.4, 0.4).exp()).exp()
    part = round(count * blurred_share / 4)
    for index, shrink in enumerate((0.3, 0.42, 0.55, 0.7)):
        rows = slice(index * part, (index + 1) * part)
        small = functional.interpolate(x[rows], scale_factor=shrink, mode="bilinear", antialias=True)
        x[rows] = functional.interpolate(small, (height, width), mode="bilinear")
    smeared = slice(count - part, count)  # by a walker's motion
    x[smeared] = functional.avg_pool2d(functional.pad(x[smeared], (2, 2, 0, 0), mode="replicate"), (1, 5), 1)
    haze = draw(count, 0, 0.4, share=0.2)
    gain = draw(count, -0.4, 0.45).exp() * draw(count, -2.0, -0.3, share=dark_share).exp()
    x = (x * (1 - haze) + 0.6 * haze) * gain
    x += torch.randn_like(x) * draw(count, 0, 0.045, share=0.4) * gain.sqrt()
    return (x.clamp(0, 1) * 255).round() / 255
