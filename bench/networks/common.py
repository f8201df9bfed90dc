"""What the sets of networks share."""

from collections.abc import Callable
from typing import NamedTuple

import torch

Inputs = dict[str, torch.Tensor]


class Model(NamedTuple):
    network: torch.nn.Module
    cases: dict[str, Inputs]
    open_axes: list[int]


Makers = dict[str, Callable[[], Model]]


class FirstOutput(torch.nn.Module):
    def __init__(self, inner: torch.nn.Module) -> None:
        super().__init__()
        self.inner = inner

    def forward(self, x: torch.Tensor, mask: torch.Tensor | None = None) -> torch.Tensor:
        return (self.inner(x) if mask is None else self.inner(x, attention_mask=mask))[0]


def fitted(network: torch.nn.Module, *shape: int) -> Model:
    """With batch norms fitted to one batch of that shape, so that activations keep a usual size."""
    with torch.no_grad():
        for weight in network.parameters():
            weight += 0.005 * torch.randn_like(weight)
        torch.optim.swa_utils.update_bn([torch.randn(2, *shape)], network)
    return Model(network, {str(shape[-1]): {"x": torch.randn(1, *shape)}}, [0])


def sentences(count: int, length: int) -> Inputs:
    mask = torch.arange(length).expand(count, length) < 3 * length // 4
    return {"input_ids": torch.randint(30_000, (count, length)), "attention_mask": mask.long()}
