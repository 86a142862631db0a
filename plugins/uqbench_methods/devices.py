"""Whether each framework, as installed, can use a device, and whether the job is worth it."""

from collections.abc import Mapping, Sequence
from typing import Any

from uqbench import Dataset
from uqbench_methods.networks.schedule import Schedule

START_UP = 60_000  # steps of a default network that a core takes while a worker starts CUDA
DEFAULT_WEIGHTS = 3 * 64**2
LARGE_GP = 700  # distinct inputs; a smaller fit spends its time launching kernels


def torch_sees(device: str) -> bool:
    import torch

    return bool(torch.cuda.is_available() if device == "cuda" else torch.mps.is_available())


def keras_sees(device: str) -> bool:
    import tensorflow as tf

    return bool(tf.config.list_physical_devices("GPU"))


def stack_gains(params: Mapping[str, Any], fits: Sequence[Dataset]) -> bool:
    """A replayed step of a whole stack takes about as long as a core's step of two networks, so
    only the start-up has to be won back."""
    steps = sum(Schedule.of(len(fit.replicates), params).steps for fit in fits)
    networks = params.get("members", 5)  # a single network has pilots
    return bool(steps * networks * max(_size(params), 0.2) > START_UP)


def network_gains(params: Mapping[str, Any], fits: Sequence[Dataset]) -> bool:
    """One network at a time, with no CUDA graph, gains only if it is wide."""
    return _size(params) > 10


def gp_gains(params: Mapping[str, Any], fits: Sequence[Dataset]) -> bool:
    return any(len(fit.replicates) > LARGE_GP for fit in fits)


def _size(params: Mapping[str, Any]) -> float:
    return float(params["depth"] * params["width"] ** 2 / DEFAULT_WEIGHTS)
