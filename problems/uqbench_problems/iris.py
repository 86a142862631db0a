"""Fisher's iris data: "The use of multiple measurements in taxonomic problems" (1936).

The copy is scikit-learn's, of the UCI Machine Learning Repository's (CC BY 4.0).
"""

from importlib.resources import files

import numpy as np

from uqbench import Dataset, Source, Split


def build() -> Source:
    text = (files("uqbench_problems") / "data" / "iris.csv").read_text()
    header, *rows = (line.split(",") for line in text.splitlines())
    table = np.array(rows)
    classes, y = np.unique(table[:, -1], return_inverse=True)
    data = Dataset(table[:, :-1].astype(float), y, tuple(classes.tolist()))
    # Two flowers have equal measurements. Keeping them in training keeps the split at 75/75.
    single = data.replicates.count[data.replicates.index] == 1

    def split(rng: np.random.Generator) -> Split:
        is_test = np.zeros(len(data), dtype=bool)
        for species in range(len(classes)):
            is_test[rng.choice(np.flatnonzero(single & (y == species)), 25, replace=False)] = True
        return Split(data.take(~is_test), data.take(is_test))

    return Source(split, "resplit", input_names=tuple(header[:-1]), target_name=header[-1])
