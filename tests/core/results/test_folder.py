import json
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest

import uqbench

FIXTURE = Path(__file__).parents[2] / "fixtures" / "run-format-1"
METRIC = """
    import uqbench
    @uqbench.hookimpl
    def uqbench_metrics():
        return [uqbench.Metric("mean_var", lambda c: c.prediction.var.mean(), better="higher")]
"""


@pytest.fixture
def options(linear):
    return {
        "methods": [linear(), linear("wide", 9)],
        "problems": "cubic",
        "out": "out",
        "formats": "md",
    }


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_the_same_run_resumes_even_without_the_cache(options):
    uqbench.run(**options)
    shutil.rmtree("cache")
    Path("out/notes.txt").write_text("mine")
    assert uqbench.run(**options).scores.cached.sum() == 6
    assert Path("out/notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    "change", [{"seed": 1}, {"repeats": 2}, {"problems": "ishigami"}, {"methods": "gpr"}]
)
def test_another_run_is_never_overwritten(options, change):
    uqbench.run(**options)
    before = contents("out")
    with pytest.raises(uqbench.UsageError, match=f"differs in its {next(iter(change))}"):
        uqbench.run(**options | change)
    assert contents("out") == before


def test_foreign_files_are_never_overwritten(options, write):
    write("scores.csv", "mine")
    with pytest.raises(uqbench.UsageError, match="not a run folder"):
        uqbench.run(**options | {"out": "."})
    uqbench.run(**options)
    write("out/report.tex", "mine")
    with pytest.raises(uqbench.UsageError, match="not written by uqbench"):
        uqbench.report("out", formats="tex")
    assert Path("scores.csv").read_text() == Path("out/report.tex").read_text() == "mine"


def test_report_rescores_without_cache_or_method(options, write):
    first = uqbench.run(**options)
    shutil.rmtree("cache")
    pd.testing.assert_frame_equal(uqbench.report("out", write=False).scores, first.scores)
    again = uqbench.report(
        "out", level=0.5, rank_by="mean_var", plugins=write("m.py", METRIC), formats="md"
    )
    assert pd.read_csv("out/ranking.csv").method[0] == "wide"
    assert again.ranking.coverage[2] == pytest.approx(0.5, abs=0.05)  # the truth
    next(Path("out/predictions").iterdir()).unlink()
    with pytest.raises(uqbench.UsageError, match="missing or damaged"):
        uqbench.report("out")


def test_the_recorded_command_reproduces_the_run(cli, runs):
    runs.rename(columns={"y": "it's $y"}).to_csv("my runs.csv", index=False)
    first = uqbench.run(
        data="my runs.csv",
        target="it's $y",
        ignore="b",
        methods="gpr",
        seed=3,
        tune=True,
        out="a",
        formats="csv",
    )
    command = json.loads(Path("a/manifest.json").read_text())["command"]
    cli(*shlex.split(command)[1:], "--no-cache", "--out", "b", "--format", "csv")
    assert pd.read_csv("b/scores.csv").nll.tolist() == pytest.approx(first.scores.nll.tolist())


def test_a_run_folder_of_format_1_opens_whole():
    shutil.copytree(FIXTURE, "old")
    stored, results = pd.read_csv("old/scores.csv"), uqbench.report("old")
    for column in (
        "kl",
        "kl_true",
        "nll",
        "crps",
        "interval_score",
        "accuracy",
        "set_size",
        "fit_seconds",
    ):
        assert results.scores[column].tolist() == pytest.approx(
            stored[column].tolist(), nan_ok=True
        )
    assert results.scores.status.tolist() == stored.status.tolist()
    assert Path("old/report.html").read_text().count("<img") > 20
