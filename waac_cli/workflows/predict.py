"""`waac predict`: a row out for every row in."""

import json
import logging
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from waac_cli.data.new_rows import read_rows
from waac_cli.data.writing import write_csv
from waac_cli.store.model import FittedModel

logger = logging.getLogger(__name__)

Columns = dict[str, np.ndarray]


def predict_table(
    model: FittedModel, table: Path, reading: Mapping[str, Any], level: float | None, jobs: int
) -> Iterator[Columns]:
    """The output's columns, a block of rows at a time."""
    said: set[str] = set()
    n_rows = n_failed = 0
    for rows in read_rows(table, model.schema, model.descriptors, dict(reading), jobs):
        for warning in rows.warnings:
            if warning not in said:
                said.add(warning)
                logger.warning("%s", warning)
        problems = np.asarray(rows.problems, dtype=object)
        failed = problems != ""
        columns = model.columns(model.apply(rows.x), level)
        if failed.any():
            columns = {
                name: np.where(failed, np.array(None), column) for name, column in columns.items()
            }
        n_rows, n_failed = n_rows + len(failed), n_failed + int(failed.sum())
        notes = np.where(failed, problems, np.asarray(rows.notes, dtype=object))
        yield {"id": rows.ids} | columns | {"note": notes}

    if model.caution:
        logger.warning("%s", model.caution)
    if not model.schema.classes and model.half_width(level) is None:
        reason = model.no_interval or "the run withheld too few compounds for this level"
        logger.info("No prediction interval: %s.", reason)
    if n_failed:
        logger.warning(
            "%d of %d rows could not be predicted; their notes say why.", n_failed, n_rows
        )


def write_predictions(blocks: Iterable[Columns], stream: TextIO, as_json: bool) -> None:
    if not as_json:
        for number, columns in enumerate(blocks):
            write_csv(columns, stream, header=number == 0)
        return
    opening = "[\n"
    for columns in blocks:
        for cells in zip(
            *(np.asarray(column).tolist() for column in columns.values()), strict=True
        ):
            row = {
                name: None if cell != cell else cell
                for name, cell in zip(columns, cells, strict=True)
            }
            stream.write(opening + json.dumps(row))
            opening = ",\n"
    stream.write("\n]\n" if opening == ",\n" else "[]\n")
