"""Muon (Jordan et al., 2024) for convolutions: momentum, with its singular values evened out.

torch's takes only matrices, and both it and timm's always compute in bfloat16, which CPUs without
that type run over ten times more slowly.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
_MOMENTUM = 0.9
_STEP_RMS = 0.3  # about AdamW's, so that both take one learning rate


def suits_muon(weight: Tensor) -> bool:
    """Says whether Muon is for this weight.

    Stems, heads and depthwise filters are too thin to have directions worth evening out.
    """
    return weight.ndim > 1 and min(weight.shape[:2]) >= 16


def orthogonalised(matrix: Tensor) -> Tensor:
    """Gives a matrix with the same directions, each of about the same strength."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = a * matrix + (b * gram + c * gram @ gram) @ matrix
    return matrix


class Muon(torch.optim.Optimizer):
    """Momentum whose update for each weight is orthogonalised."""

    def __init__(self, weights: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(weights, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        """Updates every weight from its gradient."""
        for group in self.param_groups:
            for weight in group["params"]:
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                momentum.lerp_(weight.grad, 1 - _MOMENTUM)
                update = orthogonalised(weight.grad.lerp(momentum, _MOMENTUM).flatten(1))
                size = group["lr"] * _STEP_RMS * max(update.shape) ** 0.5
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(update.reshape(weight.shape), alpha=size)
