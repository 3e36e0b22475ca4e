"""Telling SMILES from other text by its look alone, without RDKit."""

import re
from collections.abc import Sequence

from waac_cli.data.cells import name_key
from waac_cli.data.numbers import NO_LABEL, is_number

_HEADING = re.compile(r".*smiles?.*|smi|structure")
_SMILES = re.compile(r"(\[[^\[\] ]+\]|Br|Cl|[BCNOPSFIbcnops*]|[-=#$:/\\().%\d])+( \|.*\|)?")
_CARBON_CHAIN = re.compile(r"CC|cc|[Cc][(=]")


def is_smiles_heading(name: str) -> bool:
    return _HEADING.fullmatch(name_key(name)) is not None


def is_structure(cell: str) -> bool:
    """Written like SMILES, and with bonded carbon, which codes such as C12 or No lack."""
    return bool(_SMILES.fullmatch(cell.strip()) and _CARBON_CHAIN.search(cell))


def holds_smiles(name: str, cells: Sequence[str]) -> bool:
    """Most cells are written like SMILES; without a telling name, nearly all, and not as codes."""
    cells = [cell.strip() for cell in cells if cell.strip().lower() not in NO_LABEL]
    alike = [cell for cell in cells if _SMILES.fullmatch(cell) and not is_number(cell)]
    if is_smiles_heading(name):
        return len(alike) > len(cells) / 2 or (name_key(name) == "smiles" and bool(cells))
    return len(alike) > 0.8 * len(cells) and len(set(filter(is_structure, alike))) > len(cells) / 4
