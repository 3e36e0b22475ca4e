"""The `data` section of a spec."""

import codecs
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from waac_cli.data.dataset import Task

PATH_KEYS = ("train", "internal_test", "external", "targets")
DEFAULT_EXTERNAL = 0.2
MAX_MISSING = 0.2
_DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " ", "pipe": "|"}


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, int | float) else value


def _as_list(value: Any) -> Any:
    if value is None:
        return []
    return [value] if isinstance(value, str | int | float) else value


Name = Annotated[str, BeforeValidator(_as_text)]
Names = Annotated[list[Name], BeforeValidator(_as_list)]


class TableSettings(BaseModel):
    """How to read one table: the keys that every command takes."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    target: Name | None = Field(default=None, description="The column to predict.")
    id: Name | None = Field(
        default=None, description="The column that names the rows. Default: found."
    )
    smiles: Name | None = Field(
        default=None, description="The column of structures. Default: found."
    )
    sheet: Name | None = Field(
        default=None,
        description="A workbook's sheet, by name or by number from 1. "
        "Default: the first that holds the target.",
    )
    header: bool | int | None = Field(
        default=None,
        description="The number of the row that holds the column names, or false when there is "
        "none: the columns are then column1, column2 and so on. Default: found.",
    )
    samples_in_columns: bool = Field(
        default=False, description="Each column is a sample and each row a descriptor."
    )
    delimiter: str | None = Field(
        default=None,
        description="comma, semicolon, tab, space, pipe or one character. Default: found.",
    )
    decimal: Literal["point", "comma"] | None = Field(
        default=None,
        description="The decimal mark, which settles what 1,234 means. Default: found.",
    )
    encoding: str | None = Field(
        default=None,
        description="The text encoding. Default: UTF-8, UTF-16 or Windows-1252, as found.",
    )
    missing: Names = Field(default=[], description="Further cell values that mean 'no value'.")
    stray_text: Literal["error", "missing"] = Field(
        default="error", description="What other text in a column of numbers is."
    )
    ragged: Literal["error", "drop", "pad"] = Field(
        default="error",
        description="A row with too few or too many cells is an error, is dropped, or is padded "
        "with gaps at its end.",
    )
    repeated_names: Literal["error", "first", "last", "number"] = Field(
        default="error",
        description="Of differing columns with one name keep the first, the last, or all, "
        "numbered name, name.1, name.2.",
    )
    ranges: Literal["error", "midpoint", "drop"] = Field(
        default="error", description="What to do with a target such as 216-220."
    )
    censored: Literal["error", "bound", "drop"] = Field(
        default="error", description="What to do with a target such as >10; bound reads it as 10."
    )
    targets: Path | None = Field(
        default=None, description="A second table that holds the target, joined to the rows by id."
    )

    @field_validator("header", mode="before")
    @classmethod
    def _row_number_or_flag(cls, value: Any) -> Any:
        if type(value) is int and value < 1:
            raise ValueError("rows count from 1; write false for a table without a header")
        return False if value == "none" else value

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, value: str | None) -> str | None:
        if value is None:
            return None
        character = _DELIMITERS.get(value.lower(), value)
        if len(character) != 1 or not character.isascii() or character in '"\r\n\0':
            raise ValueError(f"'{value}' is not comma, semicolon, tab, space, pipe or a character")
        return character

    @field_validator("decimal", mode="before")
    @classmethod
    def _mark_by_name(cls, value: Any) -> Any:
        return {".": "point", ",": "comma"}.get(str(value), value)

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, value: str | None) -> str | None:
        try:
            "".encode(codecs.lookup(value or "utf-8").name)
        except LookupError:
            raise ValueError(f"'{value}' is not an encoding such as utf-8 or cp1251") from None
        return value


class DataSpec(TableSettings):
    """The tables of a run, the roles of their columns, and the rows to set aside."""

    train: Path = Field(description="The training table.")
    target: Name = Field(description="The column to predict.")
    internal_test: Path | None = Field(
        default=None, description="A table on which the search scores its candidates."
    )
    external: float | Literal["none"] | Path = Field(
        default=DEFAULT_EXTERNAL,
        description="Rows that only judge the final model: a table, a fraction to set aside, "
        "or none.",
    )
    external_sheet: Name | None = Field(
        default=None, description="The sheet of the external table, when it differs from `sheet`."
    )
    task: Task | None = Field(default=None, description="Default: inferred from the target.")
    descriptors: Names = Field(
        default=[],
        description="The pool, as names or patterns with * and ?. Default: every usable column. "
        "A column that would be left out is kept when named exactly.",
    )
    exclude: Names = Field(default=[], description="Columns to leave out, as names or patterns.")
    transform: Literal["none", "log10"] = Field(
        default="none", description="log10 models the logarithm and predicts in the original unit."
    )
    compute: bool | None = Field(
        default=None,
        description="Whether to compute RDKit descriptors from the structures. "
        "Default: when the table has none of its own.",
    )
    max_missing: float = Field(
        default=MAX_MISSING,
        ge=0,
        lt=1,
        description="A column with a greater share of gaps is left out.",
    )
    split: Literal["auto", "random", "kennard_stone", "column", "group", "scaffold"] = Field(
        default="auto",
        description="How the external rows are chosen. auto follows a column that marks training "
        "and test rows when there is one, and is otherwise random.",
    )
    split_column: Name | None = Field(
        default=None, description="The column that marks training and test rows."
    )
    external_labels: Names = Field(
        default=[], description="The values of split_column that mark external rows, if not 'test'."
    )
    groups: Name | None = Field(
        default=None, description="A column of groups that are never split across folds or sets."
    )

    @field_validator("external", mode="before")
    @classmethod
    def _fraction_or_table(cls, value: Any) -> Any:
        if value is None or str(value).lower() in ("none", "false", "0", "0.0"):
            return "none"
        if isinstance(value, Path):
            return value
        try:
            fraction = float(value)
        except (TypeError, ValueError):
            return Path(value) if isinstance(value, str) else value
        if not 0 < fraction < 1:
            raise ValueError(f"{value} is not a table, none, or a fraction between 0 and 1")
        return fraction

    @field_validator("transform", mode="before")
    @classmethod
    def _null_is_none(cls, value: Any) -> Any:
        return "none" if value is None else value

    @field_validator("split", mode="before")
    @classmethod
    def _any_spelling(cls, value: Any) -> Any:
        return value.lower().replace("-", "_") if isinstance(value, str) else value

    @model_validator(mode="after")
    def _split_has_its_column(self) -> Self:
        if self.split == "column" and self.split_column is None:
            raise ValueError("data.split=column needs data.split_column, the column's name")
        if self.split == "group" and self.groups is None:
            raise ValueError("data.split=group needs data.groups, the column's name")
        if self.split_column is not None and self.split not in ("auto", "column"):
            raise ValueError(f"data.split={self.split} and data.split_column conflict; keep one")
        return self
