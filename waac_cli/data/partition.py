"""The set of each row of the training table, by the split that the spec asks for."""

import numpy as np

from waac_cli.data.compounds import compound_groups, identify, linked, text_hashes
from waac_cli.data.dataset import EXTERNAL
from waac_cli.data.numbers import NO_LABEL
from waac_cli.data.samples import Samples
from waac_cli.data.settings import DataSpec
from waac_cli.data.splits import kennard_stone_split, random_split, scaffold_split
from waac_cli.data.survey import Survey
from waac_cli.data.targets import label_key
from waac_cli.errors import InputError


def split_method(survey: Survey, spec: DataSpec) -> str:
    if survey.split_column is not None:
        return "column"
    if not isinstance(spec.external, float):
        return "none" if spec.external == "none" else "table"
    if spec.split == "auto":
        return "random" if spec.groups is None else "group"
    return spec.split


def group_hashes(samples: Samples, column: str | None) -> np.ndarray:
    """A hash of each row's group; 0 for a row in none."""
    name = samples.cells.find(column) if column else None
    if name is None:
        return np.zeros(len(samples), np.uint64)
    labels = samples.cells.text(name)
    return text_hashes(["" if g.lower() in NO_LABEL else str(label_key(g)) for g in labels])


def assign_sets(survey: Survey, spec: DataSpec, seed: int) -> np.ndarray:
    sets, method = survey.marked_sets(spec), split_method(survey, spec)
    if method == "column" or not isinstance(spec.external, float):
        return sets
    samples = survey.samples
    compounds = identify(
        samples.matrix, survey.usable, np.arange(len(samples)), samples.structures, samples.labels
    )
    groups = linked(compound_groups(compounds) + 1, group_hashes(samples, survey.group_column))
    y, classification = survey.numeric_target(), survey.schema.task == "classification"
    if method == "scaffold":
        external = scaffold_split(linked(groups + 1, _scaffolds(survey)), spec.external, seed)
    elif method == "kennard_stone":
        x = samples.matrix.values(survey.requested)
        external = kennard_stone_split(x, y, groups, spec.external, classification)
    else:
        external = random_split(y, groups, spec.external, classification, seed)
    if not external.any():
        raise InputError(
            f"{samples.cells.source}: no rows can be set aside without dividing a compound, a "
            "group or a scaffold, or taking a whole class. Add rows, choose another data.split "
            "or data.groups, or set data.external=none."
        )
    sets[external] = EXTERNAL
    return sets


def _scaffolds(survey: Survey) -> np.ndarray:
    from waac_cli.data.molecules import scaffolds

    if survey.schema.smiles is None:
        raise InputError(
            f"data.split=scaffold needs structures, and no column of {survey.samples.cells.source} "
            "looks like SMILES. Name it in data.smiles, or set data.split=random."
        )
    found = scaffolds(survey.samples.cells.text(survey.schema.smiles).tolist())
    return text_hashes([scaffold or "acyclic" for scaffold in found])
