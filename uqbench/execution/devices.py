"""Which accelerators this machine has, found without importing a framework."""

import ctypes
import platform
import sys
from collections.abc import Callable
from functools import cache

from uqbench.errors import UsageError, suggestion
from uqbench.plugins.records import DEVICES, Method

CHOICES = (*DEVICES, "auto")


@cache
def present(device: str) -> bool:
    if device == "mps":
        return sys.platform == "darwin" and platform.machine() == "arm64"
    if device == "cuda":
        try:
            driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
        except OSError:
            return False
        return bool(driver.cuInit(0) == 0)  # fails when no device is visible
    return True


def check_device(asked: str) -> None:
    if asked not in CHOICES:
        raise UsageError(f'there is no device "{asked}"; {suggestion(asked, CHOICES)}')
    if not present(asked):
        raise UsageError(f"this machine has no {asked} device; use --device cpu or auto")


def choose_device(method: Method, asked: str, sees: Callable[[str], bool]) -> str:
    """The device that `method` will run on. One that has no code for `asked` stays on the CPU."""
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
