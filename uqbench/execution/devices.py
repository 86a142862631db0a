"""Which accelerators this machine has, found without importing a framework."""

import ctypes
import os
import platform
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

from uqbench.data.dataset import Dataset
from uqbench.errors import UsageError, suggestion
from uqbench.plugins.records import DEVICES, Method

CHOICES = (*DEVICES, "auto")


def present(device: str) -> bool:
    if device == "mps":
        return sys.platform == "darwin" and platform.machine() == "arm64"
    return device != "cuda" or bool(gpus())


@cache
def gpus() -> tuple[str, ...]:
    """The CUDA devices that this process may use, as `CUDA_VISIBLE_DEVICES` names them."""
    try:
        driver, count = (
            ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"),
            ctypes.c_int(),
        )
    except OSError:
        return ()
    if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)):
        return ()
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return tuple(visible.split(",") if visible else map(str, range(count.value)))[: count.value]


def choose_device(
    method: Method,
    asked: str,
    params: Mapping[str, Any],
    fits: Sequence[Dataset],
    present: Callable[[str], bool],
    sees: Callable[[str], bool],
) -> str:
    """The device that these fits will run on. A method that has no code for `asked` stays on the
    CPU, as does one that "auto" expects to be faster there."""
    if asked not in CHOICES:
        raise UsageError(f'there is no device "{asked}"; {suggestion(asked, CHOICES)}')
    if asked in ("cuda", "mps") and not present(asked):
        raise UsageError(f"there is no {asked} device here; use --device cpu or auto")
    gains = method.gains_from_gpu
    if asked == "auto" and "cpu" in method.devices and gains and not gains(params, fits):
        return "cpu"
    for device in ("cuda", "mps"):
        if asked in (device, "auto") and device in method.devices and present(device):
            if method.sees_device is None or sees(device):
                return device
            if asked == device:
                raise UsageError(
                    f"{method.name} cannot use {device}: the installed framework does not see "
                    f"it; install a build with {device} support, or use --device auto"
                )
    if "cpu" not in method.devices:
        raise UsageError(f"{method.name} runs only on {' or '.join(method.devices)}")
    return "cpu"
