import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_lowest_versions_that_tox_tries_are_those_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [
        needs
        for name, needs in project["optional-dependencies"].items()
        if name not in ("test", "lint")
    ]
    declared = {
        need
        for needs in (project["dependencies"], *extras)
        for need in needs
        if not need.startswith("uqbench")
    }
    assert declared == set(
        (ROOT / "tests/lowest-versions.txt").read_text().replace("==", ">=").splitlines()[1:]
    )
