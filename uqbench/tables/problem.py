"""The problem that a user's table poses."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from uqbench.data.dataset import Dataset
from uqbench.data.source import Source, table_source
from uqbench.errors import UsageError, suggestion
from uqbench.request.request import Request


def table_problem(request: Request) -> tuple[str, Source, list[str]]:
    frame = pd.read_csv(request.data, float_precision="round_trip")
    names = [c for c in frame if c != request.target]
    data = Dataset(frame[names], frame[request.target])
    test = None
    if request.test_data is not None:
        frame = pd.read_csv(request.test_data, float_precision="round_trip")
        test = Dataset(frame[names], frame[request.target])
    return request.target, table_source(data, test), []
