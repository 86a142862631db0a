"""Times a peer's `fit_and_predict` on the fits in in.npz, imports left out, and writes out.npz."""

import importlib
import json
import sys
import time

import numpy as np

peer, data = importlib.import_module(sys.argv[1]), np.load("in.npz")
predictions, seconds = {}, []
for k, settings in enumerate(json.loads(str(data["settings"]))):
    arrays, start = [data[f"{k}{part}"] for part in "xyq"], time.perf_counter()
    predictions[str(k)] = np.array(peer.fit_and_predict(*arrays, **settings), dtype=float)
    seconds.append(time.perf_counter() - start)
np.savez("out.npz", seconds=seconds, **predictions)
