"""RDKit's descriptors for a list of SMILES."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from waac_cli.data.molecules_rdkit import quiet_rdkit, rdkit_version
from waac_cli.data.molecules_structures import BadStructure, Molecule, standardised
from waac_cli.errors import InputError, listing, suggestion

CHUNK_ROWS = 50
# Work is counted in descriptor values. A process has to start and import RDKit before it helps.
STANDARDISING_WORK = 20
WORK_PER_PROCESS = 40_000


class Described(NamedTuple):
    names: list[str]
    x: np.ndarray  # float64 (rows, names), NaN for gaps
    parents: list[str]  # canonical SMILES of the standardised parent, or ""
    problems: list[str]  # why the row has no structure, or ""


def descriptor_names() -> list[str]:
    return list(_calculators())


def describe(
    smiles: Sequence[str],
    names: Sequence[str] | None = None,
    jobs: int = 1,
    progress: Callable[[int, int], None] | None = None,
) -> Described:
    """The named descriptors (default: all) of each parent. A bad SMILES costs only its row."""
    smiles = list(smiles)
    names = descriptor_names() if names is None else _known(names)
    described = Described(names, np.empty((len(smiles), len(names))), [], [])
    for chunk in _described_chunks(smiles, names, jobs):
        start = len(described.parents)
        described.x[start : start + len(chunk.x)] = chunk.x
        described.parents.extend(chunk.parents)
        described.problems.extend(chunk.problems)
        if progress:
            progress(len(described.parents), len(smiles))
    return described


def parents(smiles: Sequence[str], jobs: int = 1) -> list[str]:
    """The canonical SMILES of each standardised parent; "" without a usable structure."""
    return describe(smiles, [], jobs).parents


def _calculators() -> dict[str, Callable[[Molecule], float]]:
    with quiet_rdkit():
        from rdkit.Chem import Descriptors

    return dict(Descriptors.descList)


def _known(names: Sequence[str]) -> list[str]:
    known = _calculators()
    if unknown := [name for name in names if name not in known]:
        raise InputError(
            f"RDKit {rdkit_version()} has no descriptor named {listing(unknown)}."
            + suggestion(unknown[0], known)
        )
    return list(names)


def _described_chunks(smiles: list[str], names: list[str], jobs: int) -> Iterable[Described]:
    chunks = (smiles[start : start + CHUNK_ROWS] for start in range(0, len(smiles), CHUNK_ROWS))
    processes = min(jobs, len(smiles) * (STANDARDISING_WORK + len(names)) // WORK_PER_PROCESS)
    if processes < 2:
        return (_describe_chunk(chunk, names) for chunk in chunks)
    from joblib import Parallel, delayed

    parallel = Parallel(processes, backend="loky", return_as="generator")
    return parallel(delayed(_describe_chunk)(chunk, names) for chunk in chunks)


def _describe_chunk(smiles: list[str], names: list[str]) -> Described:
    calculators = _calculators()
    x = np.full((len(smiles), len(names)), np.nan)
    canonical, problems = [""] * len(smiles), [""] * len(smiles)
    with quiet_rdkit(), np.errstate(all="ignore"):
        for row, text in enumerate(smiles):
            try:
                canonical[row], parent = standardised(text)
            except BadStructure as problem:
                problems[row] = str(problem)
            else:
                x[row] = [_value(calculators[name], parent) for name in names]
    x[~np.isfinite(x)] = np.nan
    return Described(names, x, canonical, problems)


def _value(calculator: Callable[[Molecule], float], parent: Molecule) -> float:
    try:
        return float(calculator(parent))
    except Exception:  # RDKit has no one type for "undefined for this molecule"
        return np.nan
