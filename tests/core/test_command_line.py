import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

PLUGIN = """
    import numpy as np, uqbench
    print("chatter on import")
    def good(cell):
        print("chatter in fit")
        return lambda x: uqbench.Normal(np.zeros(len(x)), aleatoric_var=1.0)
    @uqbench.hookimpl
    def uqbench_methods():
        return [uqbench.Method("good", good), uqbench.Method("bad", lambda cell: 1 / 0)]
"""


def test_a_run_writes_its_folder_and_reads_at_80_columns(cli):
    done = cli("run", "-m", "gpr", "-m", "lda", "-p", "cubic", "-p", "iris", "--repeats", "2")
    [folder] = Path("uqbench-runs").iterdir()
    scores, ranking = (pd.read_csv(folder / f"{name}.csv") for name in ("scores", "ranking"))
    contract = "problem method repeat status message device cached fit_seconds predict_seconds"
    assert list(scores)[:9] == contract.split()
    assert {"overall.csv", "manifest.json", "report.md", "report.html"} < {
        p.name for p in folder.iterdir()
    }
    assert ranking.method.tolist()[:3] == ["gpr", "truth", "constant"]
    assert [ranking.kl[0], ranking.kl_se[0]] == pytest.approx(
        [scores.kl[:2].mean(), scores.kl[:2].sem()]
    )
    assert max(map(len, done.stdout.splitlines())) <= 80
    assert all(
        word in done.stdout
        for word in ("calibration_error", "brier", "predict s", "cpu", "too few")
    )


def test_a_failed_cell_shows_its_reason_and_costs_nothing_else(cli, write):
    done = cli(
        "run",
        "--plugin",
        write("p.py", PLUGIN),
        "-m",
        "bad",
        "-m",
        "good",
        "-p",
        "cubic",
        "--out",
        "o",
        "--format",
        "md",
        status=1,
    )
    assert pd.read_csv("o/ranking.csv")[["method", "status"]][:2].to_numpy().tolist() == [
        ["good", "ok"],
        ["bad", "failed"],
    ]
    assert "ZeroDivisionError" in done.stdout
    assert "chatter" not in done.stdout
    assert "chatter in fit" in Path("o/run.log").read_text()


@pytest.mark.parametrize(
    "words",
    [
        "run -m nope",
        "run --data absent.csv --target y",
        "run --plugin absent.py",
        "list x",
        "report .",
    ],
)
def test_a_wrong_call_gets_one_message_and_status_2(cli, words):
    done = cli(*words.split(), status=2)
    assert (done.stdout, len(done.stderr.splitlines())) == ("", 1)
    assert not Path("uqbench-runs").exists()


def test_listing_imports_no_framework(write):
    script = """
        import sys
        from uqbench.cli import app
        app(["list"], standalone_mode=False)
        heavy = {"torch", "tensorflow", "sklearn", "pandas", "numba", "matplotlib", "scipy.special"}
        sys.exit(str(heavy & set(sys.modules)))
    """
    done = subprocess.run([sys.executable, write("s.py", script)], capture_output=True, text=True)
    assert done.stderr.strip() == "set()"
    assert all(name in done.stdout for name in ("hetgp", "ishigami", "crps", "slides"))


def test_a_script_needs_no_main_guard_and_may_sit_beside_a_random_py(write):
    script = """
        import numpy as np, uqbench
        print("once")
        open("random.py", "w").write("raise SystemExit")
        mine = uqbench.Method("mine", lambda cell: lambda x: uqbench.Normal(x[:, 0], 1))
        print(uqbench.run(data=(np.arange(20.0), np.arange(20.0)), methods=[mine]).ranking.rmse[0])
    """
    done = subprocess.run(
        [sys.executable, "-P", write("s.py", script)], capture_output=True, text=True
    )
    assert done.stdout.split() == ["once", "0.0"], done.stderr
