import pytest

import uqbench
from uqbench.request.labels import parse_label
from uqbench.request.plan import make_plan


def plan(**options):
    return make_plan(uqbench.Request(**options))


def field(made):
    return {contest.data.label: list(contest.entrants) for contest in made.contests}


def test_labels():
    assert parse_label(" f[a=1, b=[2, 3.5], c=heavy-tailed, d=true, e=-1e-3, f=0:2] ") == (
        "f",
        {"a": 1, "b": [2, 3.5], "c": "heavy-tailed", "d": True, "e": -0.001, "f": "0:2"},
    )


def test_lists_sweep():
    made = plan(methods="knn[neighbours=[1,3]]", problems="herbie[dim=[1,2],classes=2]")
    rows = ["knn[neighbours=1]", "knn[neighbours=3]"]
    assert field(made) == {"herbie[dim=1,classes=2]": rows, "herbie[dim=2,classes=2]": rows}


@pytest.mark.needs("torch", "tensorflow", "gpytorch")
def test_the_default_run_and_the_shipped_suites():
    main = ["pnn", "ensemble", "mc-dropout", "hetgp", "gpr"]
    classic = ["naive-bayes", "decision-tree", "knn", "svm", "lda"]
    default, full = field(plan()), field(plan(suite="full", repeats=1))
    assert default == dict.fromkeys(
        ["cubic", "ishigami", "herbie", "shubert", "composite"], main
    ) | {"iris": main + classic}
    assert [len(rows) for rows in field(plan(suite="paper")).values()] == [32, 15, 15]
    assert len(field(plan(suite="slides"))) == 8
    assert len(full) >= 22
    assert "pnn-paper" in full["borehole"]
    assert list(field(plan(suite="paper", problems="composite[points=20]"))) == [
        "composite[points=20]"
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": "grp"}, 'did you mean "gpr"'),
        ({"methods": "knn[neighbors=2]"}, 'did you mean "neighbours"'),
        ({"methods": "knn[neighbours=0]"}, "at least 1, not 0"),
        ({"methods": "knn[neighbours=1.5]"}, "a whole number"),
        ({"methods": "knn[neighbours"}, "cannot read"),
        ({"methods": "knn", "problems": "cubic"}, "classification method"),
        ({"problems": "ishigami[dim=2]"}, 'no parameter "dim"'),
        ({"problems": "cubic[points=100000000]"}, "the limit is"),
        ({"problems": "cubic", "rank_by": "accuracy"}, "classification metric"),
        (
            {"problems": f"cubic[points={list(range(2, 999))},replicates={list(range(1, 999))}]"},
            "sweeps",
        ),
        ({"level": 90}, "level must be below 1"),
        ({"repeats": 0}, "repeats must be at least 1"),
        ({"target": "y"}, "--target needs --data"),
        ({"formats": "docx"}, 'no format "docx"'),
        ({"calibrate": "conformall"}, 'did you mean "conformal"'),
        ({"method": "gpr"}, 'did you mean "methods"'),
        ({"suite": "cubic"}, "write -p cubic"),
        (
            {"methods": uqbench.Method("m", "x:y", requires=("absent.part",), install="it")},
            'pip install "it"',
        ),
    ],
)
def test_wrong_calls_are_refused_before_anything_is_written(tmp_path, options, message):
    with pytest.raises(uqbench.UsageError, match=message):
        uqbench.run(out="out", **options)
    assert not list(tmp_path.iterdir())


def test_a_suite_file_with_blocks_own_data_and_overrides(tmp_path, write, runs):
    (tmp_path / "sub").mkdir()
    runs.to_csv("sub/runs.csv", index=False)
    suite = write(
        "sub/mine.toml",
        """
        repeats = 2
        level = 0.8
        methods = ["gpr"]
        [[block]]
        problems = ["iris"]
        methods = ["lda"]
        [[block]]
        data = "runs.csv"
        target = "y"
        """,
    )
    made = plan(suite=suite, level=0.5)
    assert field(made) == {"iris": ["lda"], "y": ["gpr"]}
    assert (made.level, len(made.contests[1].data.trials)) == (0.5, 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("repeat = 3", 'no key "repeat"; did you mean "repeats"'),
        ('repeats = "3"', "repeats must be a whole number"),
        ("repeats = 0", "repeats must be at least 1"),
        ("methods = [1]", "methods must be a list of text"),
        (
            '[[block]]\nproblems = ["cubic"]\n[[block]]\nmethods = ["grp"]',
            'block 2: methods: there is no method "grp"',
        ),
        ("[[block]]\nseed = 1", "seed holds for the whole run"),
        ("format_version = 2", "newer uqbench"),
        ("methods = [", "not a readable TOML"),
    ],
)
def test_suite_errors_name_the_key(write, text, message):
    with pytest.raises(uqbench.UsageError, match=f"bad.toml: .*{message}"):
        plan(suite=write("bad.toml", text))
