from pathlib import Path
from typing import Any

import click

from waac_cli.cli.batch import batch_options, supervise
from waac_cli.cli.results import show_summary
from waac_cli.cli.terminal import FILE, json_option, set_option, show, show_json


@click.command("run")
@click.argument("source", metavar="SPEC_OR_TABLE", type=FILE)
@click.option("--target", metavar="COLUMN", help="The column to predict.")
@click.option(
    "--output",
    "-o",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The run folder. Default: runs/<name>, extended by --target, --seed and --set.",
)
@click.option("--seed", type=int, metavar="N", help="Decides the split, folds and searches.")
@set_option
@click.option("--force", is_flag=True, help="Replace a run of another spec or other data.")
@batch_options
@json_option
def command(
    source: Path,
    target: str | None,
    output: Path | None,
    seed: int | None,
    overrides: tuple[str, ...],
    force: bool,
    as_json: bool,
    **batch: Any,
) -> None:
    """Search, refit, evaluate, and write a run folder.

    Giving the same command again continues an unfinished run and reprints a finished one.
    """

    def work(execution: Any) -> Any:
        from waac_cli.spec.reading import default_output, read_spec
        from waac_cli.workflows.run import run

        spec = read_spec(source, target, seed, overrides)
        place = output or spec.output or default_output(source, target, seed, overrides)
        return run(spec, place, execution, force)

    folder = supervise(work, "Searching", **batch)
    if batch["only_repeat"]:
        if as_json:
            show_json({"run": str(folder), "repeat_done": batch["only_repeat"]})
    elif as_json:
        show_json(folder.summary() | {"run": str(folder)})
    else:
        show_summary(folder.summary())
        show(f"Results are in {folder}; start with report.html.")
