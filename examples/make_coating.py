"""Writes coating.csv and coating-new.csv: an invented spray-coating experiment for the guide."""

from pathlib import Path

import numpy as np
import pandas as pd

rng, here = np.random.default_rng(7), Path(__file__).parent
settings = pd.DataFrame(
    {
        "temperature": rng.integers(150, 260, 80),
        "speed": rng.uniform(0.5, 3, 80).round(2),
        "nozzle": rng.choice(["cone", "fan", "flat"], 80),
    }
)
runs = settings.loc[settings.index.repeat(5)].reset_index(drop=True)
heat = (runs.temperature - 205) / 50
mean = 40 + 45 / runs.speed**0.7 - 14 * heat**2 + runs.nozzle.map({"cone": 6, "fan": 0, "flat": -4})
runs["thickness"] = rng.normal(mean, 1.5 * np.exp(heat)).round(1)
runs["gloss"] = (95 - 0.2 * runs.thickness + rng.normal(0, 0.4, len(runs))).round(2)
runs.loc[[17, 230], "thickness"] = np.nan
runs.insert(0, "run", runs.index + 1)

header = "Coating trials (simulated)\n" + ",".join(runs) + "\n,°C,m/s,,µm,GU\n"
(here / "coating.csv").write_text(header + runs.to_csv(index=False, header=False), encoding="utf-8")
(here / "coating-new.csv").write_text(
    "temperature,speed,nozzle\n170,1.0,fan\n240,1.0,fan\n300,2.0,cone\n"
)
