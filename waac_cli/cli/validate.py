from pathlib import Path
from typing import Any

import click

from waac_cli.cli import terminal
from waac_cli.cli.batch import batch_options, supervise
from waac_cli.cli.results import show_statistics
from waac_cli.cli.terminal import show
from waac_cli.wording import METRIC_NAMES, figure


@click.command("validate")
@click.argument("run", type=terminal.RUN)
@click.option(
    "--permutations",
    type=click.IntRange(0, 10_000),
    default=20,
    show_default=True,
    metavar="N",
    help="Searches on shuffled targets; 0 for none.",
)
@click.option(
    "--folds",
    type=click.IntRange(min=0),
    default=5,
    show_default=True,
    metavar="K",
    help="Outer folds of nested cross-validation; 0 for none.",
)
@batch_options
@terminal.json_option
def command(run: Path, permutations: int, folds: int, as_json: bool, **batch: Any) -> None:
    """y-randomisation and nested cross-validation.

    Each repeats the whole search. Giving the same command again continues it.
    """

    def work(execution: Any) -> Any:
        from waac_cli.report.page import write_report
        from waac_cli.store.folder import finished_run
        from waac_cli.workflows.validate import validate

        folder = finished_run(run)
        if result := validate(folder, permutations, folds, execution):
            write_report(folder)
        return result, folder.summary()["task"]

    result, task = supervise(work, "Validating", **batch)
    if as_json:
        terminal.show_json(result or {"run": str(run), "repeat_done": batch["only_repeat"]})
    elif result:
        if nested := result["nested"]:
            rows = [("chosen model", nested["statistics"]), ("consensus", nested["consensus"])]
            show_statistics(task, "nested cross-validation", rows)
            show()
        if shuffled := result["randomisation"]:
            scores = shuffled["shuffled_scores"]
            show(
                f"Objective ({METRIC_NAMES[shuffled['metric']]}, optimistic): "
                f"{figure(shuffled['score'])} on the real targets, {figure(min(scores))} to "
                f"{figure(max(scores))} on shuffled ones.\n"
            )
        show(result["verdict"]["text"])
