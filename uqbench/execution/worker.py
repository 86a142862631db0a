"""One warm worker process. Each has an executor of its own, so that its death fails no other."""

import ctypes
import math
import os
import re
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import psutil
from loky import ProcessPoolExecutor, process_executor
from loky.backend.context import LokyContext

from uqbench.errors import describe

T = TypeVar("T")
KEPT_OUTPUT = 200_000  # bytes of one step's output that reach the log
PR_SET_PDEATHSIG = 1

# Fits are small and run side by side, where threads only get in each other's way.
_ENVIRONMENT = {
    **dict.fromkeys(
        (
            *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"),
            *("VECLIB_MAXIMUM_THREADS", "NUMBA_NUM_THREADS"),
            *("TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS"),
        ),
        "1",
    ),
    # Otherwise glibc hands every large temporary back to the kernel, and faults it in again.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
    "TF_FORCE_GPU_ALLOW_GROWTH": "true",
    "PYTHONSAFEPATH": "1",  # a random.py in the user's folder must not break the start-up
    "PYTHONUNBUFFERED": "1",
}


class Worker:
    """`gpu` is the one CUDA device that it may see, or "-1" for none."""

    def __init__(self, gpu: str) -> None:
        self.gpu = gpu
        self._output, self._output_path = tempfile.mkstemp(prefix="uqbench-", suffix=".log")
        self._executor = ProcessPoolExecutor(
            max_workers=1,
            context=LokyContext(),  # by name it would be joblib's copy, if that was imported later
            env=_ENVIRONMENT | {"CUDA_VISIBLE_DEVICES": gpu},
            initializer=_start,
            initargs=(os.getpid(), self._output_path),
        )
        self._pid = self.submit(os.getpid)

    def submit(self, function: Callable[..., T], *args: Any) -> Future[T]:
        future: Future[T]
        try:
            future = self._executor.submit(function, *args)
        except BrokenExecutor as error:  # it died while idle
            future = Future()
            future.set_exception(error)
        return future

    def memory(self) -> int:
        """Resident bytes."""
        with suppress(psutil.Error, BrokenExecutor, TimeoutError):
            return psutil.Process(self._pid.result(timeout=0)).memory_info().rss
        return 0

    def output_size(self) -> int:
        return os.fstat(self._output).st_size

    def take_output(self) -> bytes:
        """The start of what it has printed since the last call."""
        if not (size := self.output_size()):
            return b""
        os.lseek(self._output, 0, os.SEEK_SET)
        text = os.read(self._output, KEPT_OUTPUT)
        os.ftruncate(self._output, 0)
        return text + f"\n[{size - len(text):,} more bytes]\n".encode() * (size > len(text))

    def stop(self) -> None:
        self._executor.shutdown(kill_workers=True)
        os.close(self._output)
        with suppress(OSError):
            Path(self._output_path).unlink()


def explain(error: BaseException) -> str:
    """Why a task gave no result, for the user."""
    if not isinstance(error, BrokenExecutor):
        return describe(error)
    if "SIGKILL" in str(error).partition("exit codes")[2]:
        return "the worker process was killed, most likely for running out of memory"
    code = re.search(r"exit codes of the workers are \{(.*?)\}", str(error))
    return f"the worker process crashed: {code[1]}" if code else "the worker process crashed"


def _start(parent: int, output: str) -> None:
    descriptor = os.open(output, os.O_WRONLY | os.O_APPEND)
    with suppress(OSError):  # now, so that a killed run leaves no file; Windows waits for `stop`
        Path(output).unlink()
    for stream in (sys.stdout, sys.stderr):
        os.dup2(descriptor, stream.fileno())
    # loky retires a worker that has grown by 300 MB, which importing a framework does. The pool
    # watches memory itself.
    process_executor._MAX_MEMORY_LEAK_SIZE = math.inf
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C and stops us
    if sys.platform == "linux":  # the kernel can end even a worker that never releases the GIL
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: int) -> None:
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)
