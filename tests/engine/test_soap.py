import pytest
import torch
from pytorch_optimizer import SOAP as TheirSOAP  # noqa: N811

from foanet_plugin.engine import SOAP


@pytest.mark.parametrize("shape", [(5, 5), (4, 2, 1, 2), (7,)])
def test_soap_follows_an_independent_implementation(shape):
    """Theirs is pytorch-optimizer's, on the same matrix. Three choices differ, and are bridged.

    Ours counts a gradient into the covariances before its step and theirs after, which is alike
    once the bases are refreshed. Ours also refreshes at powers of two, of which a ``refresh`` of 2
    leaves only the first step. And a vector, having no bases to find, need not skip a step.
    """
    ours = torch.randn(shape, requires_grad=True)
    theirs = ours.detach().clone().view(len(ours), -1).squeeze(1).requires_grad_()
    start, settings = theirs.detach().clone(), dict(lr=0.01, betas=(0.9, 0.95), eps=1e-8)
    mine = SOAP([ours], refresh=2, weight_decay=0.1, **settings)
    decay = 0.1 * (len(shape) > 1)
    other = TheirSOAP([theirs], precondition_frequency=1, weight_decay=decay, **settings)
    for step in range(30):
        theirs.grad = torch.randn_like(theirs)
        ours.grad = theirs.grad.view(shape).clone()
        other.step()
        if step == 1:
            other.state[theirs]["precondition_frequency"] = 2
        if step or len(shape) > 1:
            mine.step()
    assert ours.view_as(theirs).dist(theirs) < 0.005 * start.dist(theirs)


def test_soap_beats_adam_on_a_badly_conditioned_problem():
    mixing = torch.linalg.qr(torch.randn(12, 12))[0] * torch.logspace(0, -2, 12)
    inputs, target, errors = torch.randn(200, 12) @ mixing.T, torch.randn(12, 4), []
    for kind in (SOAP, torch.optim.Adam):
        weight = torch.zeros(12, 4, requires_grad=True)
        optimizer = kind([weight], lr=0.03)
        for _ in range(300):
            optimizer.zero_grad()
            (inputs @ (weight - target)).square().mean().backward()
            optimizer.step()
        errors.append((weight - target).norm())
    assert errors[0] < errors[1] / 5


def test_a_layer_whose_inputs_are_nearly_all_dead_trains():
    torch.manual_seed(76)  # LAPACK does not converge on this gradient's plain covariance.
    grad = torch.randn(64, 576) * (torch.rand(576) < 0.02) * 1e-5 * torch.rand(576) ** 4
    weight = torch.zeros(64, 576, requires_grad=True)
    optimizer = SOAP([weight])
    for _ in range(2):
        weight.grad = grad
        optimizer.step()
    assert weight.isfinite().all() and (weight * grad).sum() < 0
