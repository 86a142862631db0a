import math
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import uqbench
from uqbench_reports import numbers
from uqbench_reports.figures import comparison, panel

HOSTILE = "=<img src=x onerror=alert(1)> | *a* _b_ $\\frac{ % & # ~^ \\input{/} ../σ漢\x1b"


@pytest.fixture
def hostile(runs, linear):
    def fail(cell):
        raise ValueError(HOSTILE)

    runs = runs.rename(columns={"y": HOSTILE, "a": f"a{HOSTILE}"}).assign(
        kind=np.where(runs.a > 0.5, HOSTILE, "low")
    )
    methods = [
        linear(HOSTILE),
        linear("_narrow", 0.1),
        linear("wide", 9),
        uqbench.Method("broken", fail),
        "lda",
    ]
    formats = ["html", "md", "tex", "pdf"]
    return uqbench.run(
        data=runs,
        target=[HOSTILE, "kind"],
        inputs=f"a{HOSTILE}",
        methods=methods,
        out="out",
        formats=formats,
    )


def test_names_stay_text_in_sheets_markdown_terminal_and_file_names(hostile):
    from markdown_it import MarkdownIt

    cells = pd.read_csv("out/ranking.csv")
    assert cells.method[0].startswith("'=<img")
    assert cells.problem[0].startswith("'=<img")
    page = MarkdownIt("commonmark").enable("table").render(Path("out/report.md").read_text())
    assert not any(tag in page for tag in ("<img", "<em>", "<a "))
    assert "| *a* _b_ $\\frac{ % &amp; # ~^ \\input{/} ../σ漢\\x1b</td>" in page
    assert "\x1b" not in repr(hostile)
    assert "<img" not in hostile._repr_html_()
    figures = list(Path("out/figures").iterdir())
    assert len(figures) > 10
    assert all(
        f.read_bytes().startswith(b"%PDF") and f.stem.replace("-", "").replace("_", "").isalnum()
        for f in figures
    )


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(hostile):
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "report.tex"],
        cwd="out",
        capture_output=True,
    )
    assert done.returncode == 0, done.stdout[-2000:]
    assert b"Overfull \\hbox" not in done.stdout
    assert r"\toprule" in Path("out/report.tex").read_text()


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_page_in_a_browser(hostile):
    from playwright.sync_api import sync_playwright

    address, events = Path("out/report.html").resolve().as_uri(), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 390, "height": 800})
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: events.append(what))
        page.on(
            "request",
            lambda r: r.url == address or r.url.startswith("data:") or events.append(r.url),
        )
        page.goto(address)
        table = page.locator("table").first

        def order_after_click():
            table.get_by_role("button", name="coverage").click()
            return [name[:7] for name in table.locator("td:nth-child(2)").all_inner_texts()]

        rising, falling = order_after_click(), order_after_click()
        assert (rising[0], falling[0], rising[-1], falling[-1]) == (
            "_narrow",
            "wide",
            "broken",
            "broken",
        )
        assert page.locator("h2").first.inner_text() == "Verdict"
        assert "<img src=x" in page.locator("#failures").inner_text()
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 100)")
    assert not events


def test_the_verdict_names_the_leader_the_ties_the_ideal_and_the_overconfident(linear):
    methods = [linear("a"), linear("twin", 1.0001), linear("narrow", 0.1)]
    results = uqbench.run(methods=methods, problems="cubic", repeats=8)
    verdict, truth = (
        results.render("md").splitlines()[4],
        results.ranking.set_index("method").kl["truth"],
    )
    assert (
        f"leads with kl {results.ranking.kl[0]:.3f}; a perfect model scores {truth:.3f}" in verdict
    )
    assert verdict.split("can tell: ")[1].startswith(f"{results.ranking.method[1]}.")
    assert "Too narrow for 90%: narrow covers" in verdict


def test_sweeps_maps_and_mean_ranks_are_drawn(write):
    results = uqbench.run(
        methods="gpr-paper[length_scale_bound=[0.1,1],noise_var=[0.01,0.1,1]]",
        problems=["herbie[points=30]", "cubic"],
        repeats=1,
    )
    page = results.render("html")
    for name in (
        "sweep gpr-paper",
        "mean map truth",
        "sd map gpr",
        "fit gpr",
        "critical difference",
        "calibration",
        "score against time",
    ):
        assert f": {name}" in page
    axes = panel.Figure().add_subplot()
    comparison.heat_maps(results)["cubic"][0].draw(axes)
    kl = results.ranking.set_index(["problem", "method"]).kl[
        "cubic", "gpr-paper[length_scale_bound=1,noise_var=0.01]"
    ]
    assert {text.get_position(): text.get_text() for text in axes.texts}[0, 1] == numbers.number(kl)


def test_the_confusion_matrix_shows_precision_and_recall_as_the_slides_do():
    from uqbench_reports.figures.classification import _confusion

    axes = panel.Figure().add_subplot()
    _confusion(np.array([[16, 0, 0], [2, 27, 1], [1, 0, 28]]).T, tuple("abc"), "blue", axes)
    texts = [text.get_text() for text in axes.texts]
    assert texts[4:8] == ["2", "27", "1", "90%"]
    assert texts[12:] == ["84%", "100%", "97%", "94.7%"]


@pytest.mark.parametrize(
    ("mean", "error", "text"),
    [
        (0.12345, 0.0041, "0.123±0.004"),
        (1234.5, 12, "1234±12"),
        (2.5e-9, 1e-10, "2.50e-09±1e-10"),
        (3e9, math.nan, "3.00e+09"),
        (math.nan, 1, "–"),
    ],
)
def test_numbers(mean, error, text):
    assert numbers.column([mean], [error], "±") == [text]
