"""A detector with the layers of YOLOv8n."""

import torch
from torch import nn
from torch.nn import functional

BINS, CLASSES = 16, 80


def conv(inputs: int, outputs: int, size: int = 1, stride: int = 1) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.SiLU())


def branch(inputs: int, width: int, outputs: int) -> nn.Module:
    return nn.Sequential(conv(inputs, width, 3), conv(width, width, 3), nn.Conv2d(width, outputs, 1))


class CrossStage(nn.Module):
    """Half of the channels go through bottlenecks, and every result on the way is kept."""

    def __init__(self, inputs: int, outputs: int, depth: int = 1, residual: bool = False) -> None:
        super().__init__()
        half = outputs // 2
        self.residual = residual
        self.first = conv(inputs, outputs)
        self.inner = nn.ModuleList(
            nn.Sequential(conv(half, half, 3), conv(half, half, 3)) for _ in range(depth)
        )
        self.last = conv((2 + depth) * half, outputs)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        parts = list(self.first(x).chunk(2, 1))
        for bottleneck in self.inner:
            y = bottleneck(parts[-1])
            parts.append(parts[-1] + y if self.residual else y)
        return self.last(torch.cat(parts, 1))


class PoolPyramid(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = conv(width, width // 2)
        self.last = conv(2 * width, width)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        parts = [self.first(x)]
        for _ in range(3):
            parts.append(functional.max_pool2d(parts[-1], 5, 1, 2))
        return self.last(torch.cat(parts, 1))


def stage(width: int, depth: int) -> nn.Module:
    return nn.Sequential(conv(width // 2, width, 3, 2), CrossStage(width, width, depth, residual=True))


class Yolo(nn.Module):
    """Gives, for each cell of three grids, its distances to a box's sides and a score for each class."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(conv(3, 16, 3, 2), stage(32, 1), stage(64, 2))
        self.middle = stage(128, 2)
        self.coarse = nn.Sequential(stage(256, 1), PoolPyramid(256))
        self.upward = nn.ModuleList([CrossStage(384, 128), CrossStage(192, 64)])
        self.shrink = nn.ModuleList([conv(64, 64, 3, 2), conv(128, 128, 3, 2)])
        self.downward = nn.ModuleList([CrossStage(192, 128), CrossStage(384, 256)])
        self.boxes = nn.ModuleList(branch(width, 64, 4 * BINS) for width in (64, 128, 256))
        self.scores = nn.ModuleList(branch(width, CLASSES, CLASSES) for width in (64, 128, 256))
        self.expectation = nn.Conv2d(BINS, 1, 1, bias=False)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        fine = self.fine(x)
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        middle = self.upward[0](torch.cat([functional.interpolate(coarse, scale_factor=2), middle], 1))
        fine = self.upward[1](torch.cat([functional.interpolate(middle, scale_factor=2), fine], 1))
        middle = self.downward[0](torch.cat([self.shrink[0](fine), middle], 1))
        coarse = self.downward[1](torch.cat([self.shrink[1](middle), coarse], 1))

        heads = zip(self.boxes, self.scores, (fine, middle, coarse), strict=True)
        cells = torch.cat([torch.cat([box(y), score(y)], 1).flatten(2) for box, score, y in heads], 2)
        boxes, scores = cells.split([4 * BINS, CLASSES], 1)
        bins = boxes.view(x.shape[0], 4, BINS, -1).transpose(1, 2).softmax(1)
        return torch.cat([self.expectation(bins).view(x.shape[0], 4, -1), scores.sigmoid()], 1)
