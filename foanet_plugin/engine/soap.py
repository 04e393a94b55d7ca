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
            given = [p for p in group["params"] if p.grad is not None]
            if ready := [p for p in given if self.state[p] or self._begin(p, group)]:
                self._update(ready, group)

    def _begin(self, parameter: Tensor, group: dict[str, Any]) -> bool:
        """Set up the state, and return whether this first gradient may also make a step."""
        grad, state = _gradient(parameter), self.state[parameter]
        state.update(count=0, mean=torch.zeros_like(grad), square=torch.zeros_like(grad))
        if min(grad.shape) == 1:
            return True
        state["covariances"] = [side @ side.T * (1 - group["betas"][1]) for side in (grad, grad.T)]
        state["bases"] = [_eigenvectors(matrix) for matrix in state["covariances"]]
        return False  # In its own basis this gradient is diagonal, and the rest is noise.

    def _update(self, parameters: list[Tensor], group: dict[str, Any]) -> None:
        """Elementwise work is done for all parameters at once, as launches are what a GPU costs."""
        (beta1, beta2), lr, refresh = group["betas"], group["lr"], group["refresh"]
        states = [self.state[parameter] for parameter in parameters]
        grads = [_observe(s, _gradient(p), beta2) for s, p in zip(states, parameters, strict=True)]
        means, squares = ([state[key] for state in states] for key in ("mean", "square"))
        torch._foreach_lerp_(means, grads, 1 - beta1)
        torch._foreach_lerp_(squares, torch._foreach_mul(grads, grads), 1 - beta2)
        changes = torch._foreach_div(
            means, torch._foreach_add(torch._foreach_sqrt(squares), group["eps"])
        )
        for parameter, state, change in zip(parameters, states, changes, strict=True):
            count = state["count"] = state["count"] + 1
            if "bases" in state:
                left, right = state["bases"]
                change = left @ change @ right.T
                parameter.mul_(1 - lr * group["weight_decay"])
                if count % refresh == 0 or (count < refresh and count & (count - 1) == 0):
                    _refresh(state)
            rate = lr * (1 - beta2**count) ** 0.5 / (1 - beta1**count)
            parameter.sub_(change.view(parameter.shape), alpha=rate)


def _gradient(parameter: Any) -> Tensor:
    return parameter.grad.reshape(len(parameter) if parameter.ndim else 1, -1)


def _observe(state: dict[str, Any], grad: Tensor, beta: float) -> Tensor:
    """Add a gradient to the covariances, and return it in their eigenbases."""
    if "bases" not in state:
        return grad
    for matrix, side in zip(state["covariances"], (grad, grad.T), strict=True):
        matrix.addmm_(side, side.T, beta=beta, alpha=1 - beta)
    left, right = state["bases"]
    return left.T @ grad @ right


def _eigenvectors(matrix: Tensor) -> Tensor:
    """Adding the identity changes none, and lets LAPACK converge where most rows are zero."""
    shifted = matrix.double()
    shifted = shifted + shifted.trace() * torch.eye(len(matrix), device=matrix.device)
    return torch.linalg.eigh(shifted)[1].flip(1).to(matrix.dtype).contiguous()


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
