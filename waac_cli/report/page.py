"""report.html and plots/."""

from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import NamedTuple

import jinja2
from PIL.Image import Image

from waac_cli.errors import listing
from waac_cli.report import canvas, findings, methods, pictures
from waac_cli.report.contents import Run
from waac_cli.report.lettering import characters_in
from waac_cli.report.plots import PLOTS
from waac_cli.report.tables import TABLES
from waac_cli.store import files
from waac_cli.store.folder import RunFolder
from waac_cli.wording import assignments, counted, duration


class Picture(NamedTuple):
    address: str
    caption: str
    wide: bool


def write_report(folder: RunFolder, vector: bool = False) -> None:
    """Draw plots/*.png, and then write report.html.

    `vector` adds SVG and PDF copies, each of which costs as much again. A folder that has such
    copies keeps getting them, so that none is left out of date.
    """
    run = Run(folder)
    tables = {table.__name__: table(run) for table in TABLES}
    drawn, missing = _draw(run, vector)
    page = _template().render(
        run=run,
        summary=run.summary,
        name=folder.path.resolve().name,
        pictures=drawn,
        missing=sorted(missing),
        tables=tables,
        findings=findings,
        methods=methods,
    )
    # A folder's name need not be valid Unicode.
    files.write_text(folder / "report.html", page.encode(errors="replace").decode())


def _draw(run: Run, vector: bool) -> tuple[dict[str, Picture], set[str]]:
    """The pictures, and the characters that their PNG files lack."""
    plots = run.folder / "plots"
    plots.mkdir(exist_ok=True)
    kinds = [
        kind
        for kind in ("svg", "pdf")
        if vector or any((plots / f"{name}.{kind}").exists() for name in PLOTS)
    ]
    texts = [run.target, *run.classes, *(d.name for d in run.descriptors if d.repeats)]
    texts += [name for rows in run.rows.values() for name in rows.ids[rows.outlier].tolist()]
    drawn: dict[str, Picture] = {}
    saving: dict[str, Future[bytes]] = {}
    missing: set[str] = set()
    with canvas.styled(texts) as fonts, ThreadPoolExecutor(1) as writer:
        for name, draw in PLOTS.items():
            if not (plot := draw(run)):
                for kind in pictures.MEDIA_TYPES:
                    (plots / f"{name}.{kind}").unlink(missing_ok=True)
                continue
            saving[name] = writer.submit(
                _save_png, plots / f"{name}.png", pictures.pixels(plot.figure)
            )
            for kind in kinds:
                pictures.save(plots / f"{name}.{kind}", pictures.encoded(plot.figure, kind))
            address = ""
            if fonts.missing and (lacking := fonts.missing & characters_in(plot.figure)):
                # SVG keeps text as text, and the reader's browser may have the font.
                address = pictures.data_address(pictures.encoded(plot.figure, "svg"), "svg")
                missing |= lacking
            drawn[name] = Picture(address, plot.caption, plot.figure.get_figwidth() > canvas.COLUMN)
    for name, saved in saving.items():
        address = pictures.data_address(saved.result(), "png")
        drawn[name] = drawn[name]._replace(address=drawn[name].address or address)
    return drawn, missing


def _save_png(path: Path, image: Image) -> bytes:
    return pictures.save(path, pictures.png(image))


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("waac_cli.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        assignments=assignments, counted=counted, duration=duration, listing=listing
    )
    return environment.get_template("report.html")
