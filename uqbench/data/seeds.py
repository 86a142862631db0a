"""Seeds hashed from named parts, so that no two random streams overlap by accident."""

import hashlib
import json

import numpy as np


def derive_seed(*parts: str | int) -> int:
    """A seed below 2³¹, which every framework accepts."""
    digest = hashlib.sha256(json.dumps(parts).encode()).digest()
    return int.from_bytes(digest[:4]) >> 1


def derive_rng(*parts: str | int) -> np.random.Generator:
    """An independent generator, as in `derive_rng(cell.seed, "member", 3)`."""
    return np.random.default_rng(derive_seed(*parts))
