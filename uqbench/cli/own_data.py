"""`uqbench inspect`, `predict`, `suggest` and `score`."""

import json
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import uqbench
from uqbench.cli import options as o
from uqbench.text import say


@o.takes(o.reading)
def inspect_command(data: o.File, as_json: o.Json = False, **options: Any) -> None:
    """Show how a table is read, and what it tells about its noise."""
    facts = uqbench.inspect(data, **options)
    if as_json:
        print(json.dumps(facts, indent=1))
    elif facts["target"] is None:
        say("\n".join(_column_lines(facts)))
    else:
        say("\n\n".join("\n".join(_target_lines(each)) for each in facts.get("targets", [facts])))


@o.takes(o.reading, o.comparing, o.fitting)
def predict_command(
    data: o.OwnData,
    at: Annotated[Path, typer.Option(metavar="FILE", help="The new inputs, matched by name.")],
    out: o.OutFile,
    methods: o.Methods = None,
    rank_by: o.RankBy = None,
    **options: Any,
) -> None:
    """Fit the named method, or the benchmark's winner, and predict."""
    frame = uqbench.predict(
        data=data, at=at, out=out, methods=methods, rank_by=rank_by, say=say, **options
    )
    say(f"Wrote {len(frame):,} rows to {out}", sys.stderr)


@o.takes(o.reading, o.fitting)
def suggest_command(
    data: o.OwnData,
    points: Annotated[int, typer.Option(metavar="N", help="How many runs to propose.")] = 10,
    bounds: Annotated[
        str | None, typer.Option(metavar="A=LOW:HIGH,...", help="Default: the data's own range.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Default: print the CSV.")
    ] = None,
    methods: o.Methods = None,
    **options: Any,
) -> None:
    """Propose the next runs, where the model is least sure."""
    tell = partial(say, file=sys.stderr)
    frame = uqbench.suggest(
        data=data, points=points, bounds=bounds, out=out, methods=methods, say=tell, **options
    )
    if out:
        tell(f"Wrote {len(frame):,} rows to {out}")
    else:
        from uqbench.tables.writing import as_csv  # it needs pandas, which --help does not

        say(as_csv(frame).rstrip("\n"))


def score_command(
    data: o.File,
    target: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The observed values.")
    ] = None,
    inputs: o.Inputs = None,
    level: o.Level = None,
    sheet: o.Sheet = None,
    decimal: o.Decimal = None,
    plugins: o.Plugins = None,
    as_json: o.Json = False,
) -> None:
    """Score predictions that were made elsewhere.

    Beside the observed value, each row holds mean and sd; or quantiles q05, q50, ...; or
    sample1, sample2, ...; or lower and upper; or class probabilities p_CLASS.
    """
    options = dict(locals())
    del options["as_json"]
    frame = uqbench.score(**options)
    say(frame.attrs["read"], sys.stderr)
    rows = json.loads(frame.to_json(orient="records", double_precision=15))
    if as_json:
        print(json.dumps(rows if "method" in frame else rows[0], indent=1))
        return
    shown = [[(k, v) for k, v in row.items() if v is not None] for row in rows]
    lines = (
        [f"{k:<18} {f'{v:.7g}' if isinstance(v, float) else v}" for k, v in row] for row in shown
    )
    say("\n\n".join(map("\n".join, lines)))


def _column_lines(facts: dict[str, Any]) -> Iterator[str]:
    yield "; ".join([f"{facts['source']}: {facts['rows']:,} rows", *facts["notes"]])
    width = max(len(column["name"]) for column in facts["columns"])
    for c in facts["columns"]:
        missing = f", {c['missing']:,} missing" * bool(c["missing"])
        remark = f" ({c['remark']})" * bool(c["remark"])
        yield f"  {c['name']:<{width}}  {c['kind']}, {c['distinct']:,} distinct{missing}{remark}"
    yield "Add --target COLUMN to see the inputs, replicates and noise."


def _target_lines(facts: dict[str, Any]) -> Iterator[str]:
    def line(title: str, text: str) -> str:
        return f"{title:<16} {text}"

    yield "; ".join([facts["source"], *facts["notes"]])
    yield line(
        "rows", f"{facts['rows']:,} used, {facts['dropped_rows']:,} left out for missing values"
    )
    yield line("distinct inputs", f"{facts['distinct_inputs']:,}")
    yield line(
        "replicates", "{least:,} to {most:,}, median {median:g}".format(**facts["replicates"])
    )
    if facts["groups"]:
        yield line("groups", f"{facts['groups']:,}")
    if facts["classes"]:
        about = ", ".join(f"{name} ({rows:,})" for name, rows in facts["classes"].items())
    else:
        about = f"mean {facts['target_mean']:.6g}, sd {facts['target_sd']:.6g}"
    yield line("target", f"{facts['target']}: {about}")
    for k, (name, v) in enumerate(facts["input_values"].items()):
        about = ", ".join(v["levels"]) if "levels" in v else f"{v['least']:.6g} to {v['most']:.6g}"
        yield line("" if k else "inputs", f"{name}: {about}")
    for k, (name, why) in enumerate(facts["left_out"].items()):
        yield line("" if k else "left out", f"{name}: {why}")
    if facts["noise_sd"] is not None:
        yield line("noise", f"sd {facts['noise_sd']:.4g} among replicates")
    if facts["noise_varies"] is not None:
        verdict = "varies" if facts["noise_varies"] else "shows no sign of varying"
        yield line("", f"it {verdict} with the inputs (p = {facts['noise_p_value']:.2g})")
    elif not facts["classes"]:
        yield line("noise varies?", "too few replicates with any spread to tell")
    if facts["kl_floor"] is not None:
        yield line("KL floor", f"{facts['kl_floor']:.3f}, which a perfect model expects here")
