"""Studies that any registered method can take part in. Each takes the options of `uqbench.run`.

>>> from uqbench import studies
>>> studies.active(methods=["gpr"], problems=["forrester"], rounds=8).study
"""

from functools import partial

from uqbench.studies.running import STUDIES, study

ood = partial(study, "ood")
active = partial(study, "active")
fidelity = partial(study, "fidelity")
sensitivity = partial(study, "sensitivity")
propagate = partial(study, "propagate")
budget = partial(study, "budget")

__all__ = ["STUDIES", "active", "budget", "fidelity", "ood", "propagate", "sensitivity", "study"]
