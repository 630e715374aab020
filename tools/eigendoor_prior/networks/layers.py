"""The building blocks of our networks, and their export as plain arrays."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from edge_app.conversion.layers import Layer

# Without instructions for it, bfloat16 is many times slower than float32.
HAS_BFLOAT16 = any(has for name, has in torch.cpu.get_capabilities().items() if "bf16" in name)

Plan = Sequence[tuple[int, int, bool] | tuple[int, int, bool, int]]


class Block(nn.Module):
    """Convolution, batch norm and ReLU; residual when asked."""

    def __init__(self, inputs: int, outputs: int, stride: int, residual: bool, kernel: int = 3) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2, bias=False)
        self.norm = nn.BatchNorm2d(outputs)
        self.residual = residual
        if residual:
            nn.init.constant_(self.norm.weight, 0.3)

    def forward(self, x: Tensor) -> Tensor:
        y = self.norm(self.conv(x))
        return torch.relu(x + y if self.residual else y)

    def layer(self) -> Layer:
        assert self.norm.running_var is not None and self.norm.running_mean is not None
        gain = self.norm.weight / (self.norm.running_var + self.norm.eps).sqrt()
        weights = (self.conv.weight * gain[:, None, None, None]).flip(2, 3).permute(0, 2, 3, 1)
        bias = self.norm.bias - gain * self.norm.running_mean
        return Layer(weights.detach().numpy(), bias.detach().numpy(), self.conv.stride[0], True, self.residual)


class Trunk(nn.Module):
    """Blocks in a row, each from its channels, stride, whether it is residual, and its kernel if that is not 3.

    At stride 2 torch pads the top and left, and TFLite the bottom and right. Working on the picture turned
    upside down, and exporting the kernels turned back, makes the two the same at no cost.
    """

    def __init__(self, plan: Plan, channels: int = 1) -> None:
        super().__init__()
        inputs = [channels] + [step[0] for step in plan[:-1]]
        self.blocks = nn.Sequential(*(Block(before, *step) for before, step in zip(inputs, plan, strict=True)))

    def forward(self, x: Tensor) -> Tensor:
        """(n, channels, height, width) -> float32 (n, rows, columns, channels)."""
        with torch.autocast("cpu", enabled=self.training and HAS_BFLOAT16):
            y = self.blocks(x.flip(2, 3).contiguous(memory_format=torch.channels_last))
        return y.float().permute(0, 2, 3, 1).flip(1, 2)

    def layers(self) -> list[Layer]:
        return [block.layer() for block in self.blocks if isinstance(block, Block)]
