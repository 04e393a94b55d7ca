"""SOAP (Vyas et al., 2024): Adam in the eigenbasis of each weight matrix's gradients."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from foanet_plugin.registry import OPTIMIZERS


@OPTIMIZERS.register_module()
class SOAP(torch.optim.Optimizer):
    """Learns much more from each sample than Adam, for small networks at little cost.

    Args:
        params: The parameters. Each is taken as a matrix of its first axis by the rest.
        lr: The rate, on the same scale as Adam's.
        betas: Decay of the mean gradient, and of its squares and covariances.
        eps: Added to the denominator.
        weight_decay: Decoupled, and for matrices only.
        refresh: Steps between updates of the bases.
    """

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 3e-3,
        betas: tuple[float, float] = (0.95, 0.99),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
        refresh: int = 40,
    ) -> None:
        settings = dict(lr=lr, betas=betas, eps=eps, weight_decay=weight_decay, refresh=refresh)
        super().__init__(params, settings)

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        """Update every parameter that has a gradient."""
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None:
                    self._update(parameter, parameter.grad, group)

    def _update(self, parameter: Tensor, grad: Tensor, group: dict[str, Any]) -> None:
        grad = grad.reshape(len(grad) if grad.ndim else 1, -1)
        state, (beta1, beta2) = self.state[parameter], group["betas"]
        is_matrix = min(grad.shape) > 1
        if not state:
            state.update(count=0, mean=torch.zeros_like(grad), square=torch.zeros_like(grad))
            if is_matrix:
                state["covariances"] = [grad @ grad.T * (1 - beta2), grad.T @ grad * (1 - beta2)]
                state["bases"] = [_eigenvectors(matrix) for matrix in state["covariances"]]
                return  # In its own basis this gradient is diagonal, and the rest is noise.
        count = state["count"] = state["count"] + 1
        if is_matrix:
            for matrix, side in zip(state["covariances"], (grad, grad.T), strict=True):
                matrix.addmm_(side, side.T, beta=beta2, alpha=1 - beta2)
            left, right = state["bases"]
            grad = left.T @ grad @ right
        state["mean"].lerp_(grad, 1 - beta1)
        state["square"].lerp_(grad.square(), 1 - beta2)
        change = state["mean"] / state["square"].sqrt().add_(group["eps"])
        if is_matrix:
            change = left @ change @ right.T
            parameter.mul_(1 - group["lr"] * group["weight_decay"])
            early = count < group["refresh"] and count & (count - 1) == 0
            if early or count % group["refresh"] == 0:
                _refresh(state)
        rate = group["lr"] * (1 - beta2**count) ** 0.5 / (1 - beta1**count)
        parameter.sub_(change.view(parameter.shape), alpha=rate)


def _eigenvectors(matrix: Tensor) -> Tensor:
    return torch.linalg.eigh(matrix.double())[1].flip(1).to(matrix.dtype).contiguous()


def _refresh(state: dict[str, Any]) -> None:
    """One step of power iteration on each basis, carrying the moments along."""
    left, right = state["bases"]
    mean = left @ state["mean"] @ right.T
    for axis, basis in enumerate((left, right)):
        grown = state["covariances"][axis] @ basis
        order = (basis * grown).sum(0).argsort(descending=True)
        state["square"] = state["square"].index_select(axis, order)
        basis.copy_(torch.linalg.qr(grown[:, order])[0])
    state["mean"] = left.T @ mean @ right
