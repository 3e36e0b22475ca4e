from dataclasses import asdict
from pathlib import Path

import click

from waac_cli.cli import terminal
from waac_cli.errors import listing

_PROBLEMS_SHOWN = 5


@click.command("descriptors")
@click.argument("molecules", type=click.Path(path_type=Path))
@click.option(
    "--output", "-o", required=True, type=click.Path(dir_okay=False, path_type=Path),
    metavar="TABLE", help="The CSV file to write.",
)  # fmt: skip
@click.option("--smiles", metavar="COLUMN", help="The column of structures. Default: found.")
@terminal.jobs_option
@terminal.set_option
@terminal.quiet_option
@terminal.json_option
def command(
    molecules: Path,
    output: Path,
    smiles: str | None,
    jobs: int | None,
    overrides: tuple[str, ...],
    quiet: bool,
    as_json: bool,
) -> None:
    """Compute RDKit descriptors for a table of SMILES or an SD file.

    Salts and solvents are dropped and charges neutralised first. Every row and column of MOLECULES
    is kept; a row without a usable structure has empty descriptors and the reason under 'note'.
    """
    from waac_cli.cli.progress import progress_bar, show_notes
    from waac_cli.data.keys import data_overrides
    from waac_cli.workflows.descriptors import write_descriptors

    show_notes(quiet)
    settings = data_overrides(overrides) | ({"smiles": smiles} if smiles else {})
    with progress_bar("Descriptors", quiet) as progress:
        written = write_descriptors(molecules, output, settings, jobs, progress)
    if as_json:
        terminal.show_json({"output": str(output), **asdict(written)})
    if quiet:
        return
    if written.problems:
        terminal.say(f"No usable structure in {len(written.problems):,} of {written.rows:,} rows:")
        for row, reason in list(written.problems.items())[:_PROBLEMS_SHOWN]:
            terminal.say(f"  row {row}: {reason}")
        if len(written.problems) > _PROBLEMS_SHOWN:
            terminal.say("  The table gives the reasons for the rest.")
    if written.renamed:
        terminal.say(f"Named apart from the input's own columns: {listing(written.renamed)}.")
    terminal.say(f"Wrote {output}: {written.rows:,} rows, {written.descriptors} descriptors.")
