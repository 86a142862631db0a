"""The built-in reporters."""

from uqbench import Reporter, hookimpl


@hookimpl
def uqbench_reporters() -> list[Reporter]:
    return [
        Reporter("md", "uqbench_reports.markdown:render", description="Markdown", default=True),
        Reporter("txt", "uqbench_reports.terminal:render", description="The terminal's tables"),
    ]
