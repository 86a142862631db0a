"""What keeps a small network's training on the GPU: its own random numbers, and a CUDA graph."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

WARM_UP = 3  # steps that set up cuBLAS and the allocator, which a capture may not do


class Replayed:
    """Calls `step`, which must read and write the same tensors every time and never the host.

    A step is some hundred tiny kernels, and launching them takes far longer than running them. So
    after a few ordinary calls it is captured in a CUDA graph, which is then launched as one.
    """

    def __init__(self) -> None:
        self._stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]
        self._graph: torch.cuda.CUDAGraph | None = None
        self._calls = 0

    def __call__(self, step: Callable[[], None]) -> None:
        self._calls += 1
        if self._calls <= WARM_UP:
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                step()
            torch.cuda.current_stream().wait_stream(self._stream)
            return
        if self._graph is None:
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph, stream=self._stream):
                step()  # recorded, not run
        self._graph.replay()


class Streams:
    """A SplitMix64 sequence for each network, computed on the device.

    Torch's own generator would tie a network's numbers to its place in the stack.
    """

    def __init__(self, rngs: Sequence[np.random.Generator], device: torch.device) -> None:
        self._states = torch.tensor([[int(rng.integers(2**63))] for rng in rngs], device=device)

    def take(self, count: int) -> Tensor:
        """(networks, count): each stream's next 64-bit words."""
        words = self._states + torch.arange(1, count + 1, device=self._states.device) * _GOLDEN
        self._states.copy_(words[:, -1:])
        for shift, factor in _MIXING:
            words = (words ^ ((words >> shift) & (2 ** (64 - shift) - 1))) * factor
        return words


# Torch has only signed 64-bit arithmetic, which wraps around just as unsigned does.
_GOLDEN = 0x9E3779B97F4A7C15 - 2**64
_MIXING = (30, 0xBF58476D1CE4E5B9 - 2**64), (27, 0x94D049BB133111EB - 2**64), (31, 1)
