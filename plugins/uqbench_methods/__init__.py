"""The built-in methods. Listing them imports no framework: each `fit` is named by a string."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Final

from uqbench import Method, Param, hookimpl
from uqbench_methods import devices

BOTH: Final = ("regression", "classification")
NETWORK = {
    "depth": Param(3, at_least=1, at_most=64),
    "width": Param(64, at_least=1, at_most=4096),
    "epochs": Param(None, int, at_least=1, at_most=1_000_000),
    "batch_size": Param(None, int, at_least=1),
    "learning_rate": Param(None, float, above=0, at_most=10),
}
RAW_DATA = dict.fromkeys(("units", "extreme-units"), "the paper fits raw data")
NETWORK_GRID = {"depth": (2, 3, 5), "learning_rate": (0.003, 0.01)}
ADVERSARIAL = {"adversarial": Param(0.0, at_least=0, at_most=1)}
DROPOUT = {
    "dropout": Param(0.02, at_least=0, at_most=0.95),
    "passes": Param(30, at_least=2, at_most=1000),
}


def _with(params: Mapping[str, Param], **defaults: Any) -> dict[str, Param]:
    return {**params, **{name: replace(params[name], default=v) for name, v in defaults.items()}}


def _network(name: str, framework: str, function: str, description: str, **rest: Any) -> Method:
    module = f"uqbench_methods.networks.{'pnn' if framework == 'keras' else 'ensembles'}"
    return Method(
        name,
        f"{module}:{function}",
        fit_many=None if function == "slides" else f"{module}:{function}_many",
        description=description,
        requires=("tensorflow", "keras") if framework == "keras" else ("torch",),
        install=f"uqbench[{framework}]",
        devices=("cpu", "cuda") if framework == "keras" else ("cpu", "cuda", "mps"),
        sees_device=devices.keras_sees if framework == "keras" else devices.torch_sees,
        gains_from_gpu=devices.network_gains if framework == "keras" else devices.stack_gains,
        abilities=("weights", "warm_start") if function == "fit" else (),
        **rest,
    )


def _bayesian(name: str, description: str, **params: Param) -> Method:
    return Method(
        f"bnn-{name}",
        f"uqbench_methods.bayes.{name}:fit",
        description=f"Bayesian network by {description} (Torch)",
        tasks=BOTH,
        params={
            **_with(NETWORK, depth=2, width=32, learning_rate=0.01),
            "prior_sd": Param(2.0, above=0),
            "samples": Param(64, at_least=2, at_most=2000),
            **params,
        },
        grid={"prior_sd": (1, 2, 4)},
        requires=("torch",),
        install="uqbench[torch]",
        devices=("cpu", "cuda"),
        sees_device=devices.torch_sees,
        gains_from_gpu=devices.network_gains,
        default=False,
    )


def _classic(name: str, description: str, grid: Sequence[Any] = (), **params: Any) -> Method:
    return Method(
        name,
        f"uqbench_methods.classic:{name.replace('-', '_')}",
        description=description,
        tasks=("classification",),
        params=params,
        grid=dict.fromkeys(params, grid),
        requires=("sklearn",),
    )


@hookimpl
def uqbench_methods() -> list[Method]:
    return [
        _network(
            "pnn",
            "keras",
            "fit",
            "Probabilistic network with mean and variance heads (Keras)",
            tasks=BOTH,
            params=NETWORK,
            grid=NETWORK_GRID,
        ),
        _network(
            "ensemble",
            "torch",
            "fit",
            "Deep ensemble of mean-variance networks (Torch)",
            tasks=BOTH,
            params={**NETWORK, "members": Param(5, at_least=1, at_most=1000), **ADVERSARIAL},
            grid=NETWORK_GRID,
        ),
        _network(
            "mc-dropout",
            "torch",
            "fit",
            "Monte Carlo dropout with a noise output (Torch)",
            tasks=BOTH,
            params={**NETWORK, **DROPOUT, **ADVERSARIAL},
            grid={"depth": (2, 3), "dropout": (0.005, 0.02, 0.1)},
        ),
        Method(
            "hetgp",
            "uqbench_methods.gps.hetgp:fit",
            description="Gaussian process with input-dependent noise (GPyTorch)",
            tasks=BOTH,
            params={
                "kernel": Param("auto", choices=("auto", "rbf", "matern")),
                "inducing_points": Param(1000, at_least=10, at_most=10_000),
            },
            grid={"kernel": ("rbf", "matern")},
            requires=("torch", "gpytorch"),
            install="uqbench[gpytorch]",
            devices=("cpu", "cuda"),  # it needs float64, which mps lacks
            sees_device=devices.torch_sees,
            gains_from_gpu=devices.gp_gains,
            seeded=False,
        ),
        Method(
            "gpr",
            "uqbench_methods.gps.gpr:fit",
            description="Gaussian process with learned constant noise (scikit-learn)",
            tasks=BOTH,
            params={"max_inputs": Param(2500, at_least=1)},
            requires=("sklearn",),
            seeded=False,
        ),
        _bayesian("vi", "mean-field variational inference"),
        _bayesian("laplace", "Laplace's approximation"),
        _bayesian(
            "hmc",
            "Hamiltonian Monte Carlo",
            chains=Param(4, at_least=2, at_most=64),
            draws=Param(200, at_least=20, at_most=100_000),
            leapfrog_steps=Param(60, at_least=1, at_most=10_000),
        ),
        _classic("naive-bayes", "Gaussian naive Bayes"),
        _classic(
            "decision-tree", "Decision tree", (2, 3, 5, 8, None), depth=Param(None, int, at_least=1)
        ),
        _classic(
            "knn", "k nearest neighbours", (1, 3, 5, 9, 15, 31), neighbours=Param(5, at_least=1)
        ),
        _classic(
            "svm",
            "Support vector machine with Platt scaling",
            (0.1, 1, 10, 100),
            c=Param(1.0, above=0),
        ),
        _classic("lda", "Linear discriminant analysis"),
        _network(
            "pnn-paper",
            "keras",
            "paper",
            "The paper's network recipe, on raw data",
            params=_with(NETWORK, depth=6, width=16, epochs=100, batch_size=32, learning_rate=0.001)
            | {"standardize": Param(False)},
            known_failures=RAW_DATA,
            grid={"depth": (2, 4, 6), "width": (4, 8, 12, 16, 20)},
            default=False,
        ),
        Method(
            "gpr-paper",
            "uqbench_methods.gps.gpr:paper",
            description="The paper's GPR, whose variance leaves out the noise",
            params={
                "length_scale_bound": Param(0.1, above=1e-5),
                "noise_var": Param(1.0, above=0),
                "max_inputs": Param(2500, at_least=1),
            },
            known_failures={**RAW_DATA, "noise": "Eq. 13 leaves out the noise"},
            grid={"length_scale_bound": (0.01, 0.1, 1, 10), "noise_var": (0.001, 0.01, 0.1, 1)},
            requires=("sklearn",),
            seeded=False,
            default=False,
        ),
        _network(
            "mc-dropout-slides",
            "torch",
            "slides",
            "The slides' dropout network, which has no noise output",
            params=_with(
                {**NETWORK, **DROPOUT},
                depth=2,
                width=512,
                dropout=0.5,
                epochs=100,
                batch_size=32,
                learning_rate=0.001,
            ),
            known_failures={"noise": "it has no noise output"},
            grid={"dropout": (0.1, 0.3, 0.5)},
            default=False,
        ),
    ]
