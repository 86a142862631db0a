import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
HOOK = "import uqbench\n@uqbench.hookimpl\ndef {}():\n    return {}\n"
FAULTY = {
    "explodes": ("import no_such_library", "No module named 'no_such_library'"),
    "clashes": (
        HOOK.format("uqbench_methods", '[uqbench.Method("gpr", "a:b")]'),
        '"gpr" is taken by uqbench:methods',
    ),
    "misspells": (HOOK.format("uqbench_method", "[]"), 'did you mean "uqbench_methods"'),
    "forgets": ("def uqbench_methods():\n    return []", "no function marked"),
    "returns": (
        HOOK.format("uqbench_problems", '"cubic"'),
        "must return a list of uqbench.Problem",
    ),
}


def install(project, monkeypatch):
    """From its wheel, into a folder that only this test sees."""
    pip, target = [sys.executable, "-m", "pip", "--quiet"], Path("site").resolve()
    subprocess.run(
        [*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", "wheels", project], check=True
    )
    subprocess.run(
        [*pip, "install", "--no-deps", "--no-index", "--target", target, *Path("wheels").iterdir()],
        check=True,
    )
    monkeypatch.setenv("PYTHONPATH", str(target))


def test_faulty_installed_plugins_are_named_and_all_else_works(cli, write, monkeypatch):
    for name, (source, _) in FAULTY.items():
        Path(f"site/{name}-1.dist-info").mkdir(parents=True)
        write(f"site/{name}.py", source)
        write(
            f"site/{name}-1.dist-info/METADATA",
            f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n",
        )
        write(f"site/{name}-1.dist-info/entry_points.txt", f"[uqbench]\nmain = {name}\n")
    monkeypatch.setenv("PYTHONPATH", str(Path("site").resolve()))
    warnings = cli("list").stderr.splitlines()
    for name, (_, message) in FAULTY.items():
        assert any(f"plugin {name}:main" in line and message in line for line in warnings)
    assert (
        "plugin explodes:main" in cli("run", "-m", "gpr", "-p", "cubic", "--format", "csv").stdout
    )


@pytest.mark.parametrize("name", FAULTY)
def test_a_faulty_plugin_file_is_named(cli, write, name):
    source, message = FAULTY[name]
    done = cli(
        "run",
        "--plugin",
        write(f"{name}.py", source),
        "-m",
        "gpr",
        "-p",
        "cubic",
        "--format",
        "csv",
    )
    assert f"plugin {name}.py" in done.stdout
    assert message in " ".join(done.stdout.split())


def test_the_tutorial_runs_as_written(cli, monkeypatch):
    """A code block whose first line is a comment with a path is that file; `sh` blocks are run."""
    commands = 0
    for language, body in re.findall(
        r"```(\w+)\n(.*?)```", (ROOT / "docs/plugins.md").read_text(), re.DOTALL
    ):
        if named := re.match(r"# (\S+\.(?:py|toml))\n", body):
            Path(named[1]).parent.mkdir(exist_ok=True)
            Path(named[1]).write_text(body)
        for program, *words in map(shlex.split, body.splitlines()) if language == "sh" else ():
            commands += 1
            if program == "uqbench":
                assert "could not be loaded" not in cli(*words).stdout
            elif program == "pip":
                install(words[-1], monkeypatch)
            else:
                subprocess.run(
                    [*[sys.executable, "-m"] * (program == "pytest"), program, *words], check=True
                )
    ranking = pd.read_csv("installed/ranking.csv")
    assert commands >= 7
    assert {"line", "forest"} < set(
        ranking.method[ranking.worst_error.notna() & (ranking.problem == "spring")]
    )
    assert Path("installed/report.json").read_text().startswith("[{")


@pytest.mark.needs("ngboost")
def test_the_ngboost_plugin_installs_from_its_wheel_and_is_ranked(cli, monkeypatch):
    install(ROOT / "plugins/uqbench-ngboost", monkeypatch)
    cli("run", "-m", "ngboost", "-m", "gpr", "-p", "cubic", "--out", "o", "--format", "csv")
    row = pd.read_csv("o/ranking.csv").set_index("method").loc["ngboost"]
    assert row["rank"] in (1, 2)
    assert row.r2 > 0.9
