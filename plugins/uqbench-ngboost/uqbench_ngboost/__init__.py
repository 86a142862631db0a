"""Registers NGBoost. The fit is named by a string, so that listing methods imports nothing."""

import uqbench


@uqbench.hookimpl
def uqbench_methods() -> list[uqbench.Method]:
    return [
        uqbench.Method(
            "ngboost",
            "uqbench_ngboost.fitting:fit",
            description="Natural gradient boosting of a normal's mean and sd (NGBoost)",
            params={
                "trees": uqbench.Param(1000, at_least=1),
                "depth": uqbench.Param(3, at_least=1),
                "learning_rate": uqbench.Param(0.03, above=0),
            },
            grid={"depth": (2, 3, 5)},
            requires=("ngboost",),
            install="ngboost",
        )
    ]
