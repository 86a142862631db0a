"""Learning a kernel's parameters from the marginal likelihood."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import OptimizeResult, minimize
from torch import Tensor

from uqbench_methods.gps.kernel import RANGES, Kernel
from uqbench_methods.gps.latent import Observations, level_and_weights, root_of

STRIDES = {"effect": 0.2, "shift": 0.5}  # parameters whose natural step is not 1
PATIENCE = 3  # steps that must together gain something


@dataclass(frozen=True)
class Learned:
    kernel: Kernel
    loss: float


def loss(kernel: Kernel, data: Observations) -> Tensor:
    """−ln p(y, parameters), up to a constant, with the constant mean at its best value."""
    (z, bumps), signal, nugget = kernel.embed(data.x), kernel.signal, kernel.nugget
    penalty = kernel.penalty(len(data))
    with torch.no_grad():
        points = z.detach()
        correlation = kernel.correlation(points, points)
        covariance = torch.addmm(correlation, bumps, bumps.T, beta=float(signal))
        root = root_of(covariance, data.variance + nugget)
        level, alpha = level_and_weights(root, data.y)
        value = root.diagonal().log().sum() + (data.y - level) @ alpha / 2
        if not penalty.requires_grad:
            return value + penalty
        # The derivative in K is ½(K⁻¹ − ααᵀ). Carrying it back to z by hand is far cheaper than
        # differentiating the factorisation, and leaves autograd no n × n array to keep.
        slope = torch.cholesky_inverse(root).addr_(alpha, alpha, alpha=-1).T
        by_signal, by_nugget = slope.flatten() @ correlation.flatten() / 2, slope.trace() / 2
        by_bumps, pull = slope @ bumps, kernel.decay(points, correlation).mul_(slope)
        by_z = signal * (pull @ points - pull.sum(dim=1, keepdim=True) * points)
    linear = (by_z * z).sum() + (by_bumps * bumps).sum() + by_signal * signal + by_nugget * nugget
    return value + penalty + linear - linear.detach()


def learn(kernel: Kernel, data: Observations, steps: int) -> Learned:
    """Move the parameters towards their most probable values, by L-BFGS."""
    values, losses, least_gain = kernel.values, [], max(0.15, len(data) / 1500)
    sizes = [value.numel() for value in values.values()]
    strides = np.repeat([STRIDES.get(name, 1) for name in values], sizes)

    def kernel_at(flat: Tensor) -> Kernel:
        parts = zip(values.items(), torch.split(flat, sizes), strict=True)
        return kernel.having(**{name: part.view_as(old) for (name, old), part in parts})

    def objective(theta: np.ndarray) -> tuple[float, np.ndarray]:  # per input: a short first step
        flat = data.x.new_tensor(theta * strides).requires_grad_()
        value = loss(kernel_at(flat), data) / len(data)
        return value.item(), torch.autograd.grad(value, flat)[0].cpu().numpy() * strides

    def stop_if_stalled(intermediate_result: OptimizeResult) -> None:
        losses.append(intermediate_result.fun * len(data))
        if len(losses) > PATIENCE and losses[-1 - PATIENCE] - losses[-1] < least_gain:
            raise StopIteration

    best = minimize(
        objective,
        torch.cat([value.flatten() for value in values.values()]).cpu().numpy() / strides,
        jac=True,
        bounds=np.repeat([RANGES[name] for name in values], sizes, axis=0) / strides[:, None],
        callback=stop_if_stalled,
        options={"maxiter": steps, "ftol": 0, "gtol": 0.05 / len(data), "maxcor": 30},
    )
    return Learned(kernel_at(data.x.new_tensor(best.x * strides)), best.fun * len(data))
