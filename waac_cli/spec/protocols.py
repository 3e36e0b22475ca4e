"""What each protocol supplies for the keys that a spec leaves out."""

import logging
import math
from typing import Any

import numpy as np

from waac_cli.data.dataset import INTERNAL_TEST, Dataset
from waac_cli.data.keys import validated
from waac_cli.errors import InputError, suggestion
from waac_cli.models import MODELS
from waac_cli.models.base import Model, Value
from waac_cli.search import STRATEGIES
from waac_cli.spec.schema import CommonSearchSpec, Settings
from waac_cli.validation.metrics import METRICS

logger = logging.getLogger(__name__)

ROWS_PER_DESCRIPTOR = 5
MOST_DESCRIPTORS = 35
WIDE = 25  # times the limit: fewer than two of 50 ants would start with any one descriptor
MOST_GRID_POINTS = 100_000
COLONIES = ("waac", "genetic", "modified_aco")  # these share a budget, so that they compare

Keys = dict[str, Any]


def merged(base: Keys, over: Keys) -> Keys:
    """`base` with the keys of `over`, section by section. A range replaces a range whole."""
    result = dict(base)
    for key, value in over.items():
        is_section = isinstance(value, dict) and not {"from", "to"} <= set(value)
        mergeable = is_section and isinstance(base.get(key), dict)
        result[key] = merged(base[key], value) if mergeable else value
    return result


def _paper(model: str, method: str, classification: bool) -> Keys:
    search: Keys = {"repeats": 10, "choose": "fewest", "max_descriptors": None, "withhold": False}
    if method in COLONIES and model == "pls":
        search |= {"iterations": 800, "winnow_interval": 100}
    if method == "baco":
        search["repeats"] = 5
    return {
        "model": {"clip": None, "class_weight": "none"},
        "search": search,
        "objective": {
            "metric": "accuracy" if classification else "rmse",
            "folds": 5,
            "size_penalty": 0.0,
        },
    }


def _recommended(model: str, method: str, dataset: Dataset, n_kept: int) -> Keys:
    n_rows, classification = len(dataset.training), dataset.n_classes > 0
    limit = max(min(n_rows // ROWS_PER_DESCRIPTOR, MOST_DESCRIPTORS), n_kept, 1)
    search: Keys = {
        "repeats": 10,
        "choose": "best",
        "max_descriptors": None if method == "none" else limit,
        "withhold": True,
    }
    if method in COLONIES:
        search |= {"ants": 50, "iterations": 60, "winnow_interval": 30}
    if method == "waac" and len(dataset.names) > WIDE * limit:
        search |= {"guidance": 1.0, "exploration": 0.1}
    return {
        "model": {
            "clip": 6.0 if model == "pls" else 3.0,
            "class_weight": "balanced" if classification else "none",
        },
        "search": search,
        "objective": {
            "metric": "balanced_accuracy" if classification else "rmse",
            "folds": 3 if n_rows > 500 else 5,
            "size_penalty": 0.0 if method == "none" else 0.0003,
        },
    }


def complete(settings: Settings, dataset: Dataset) -> Settings:
    """The settings with every key filled in, checked against the data."""
    given, method = settings.given(), settings.search.method
    classification, paper = dataset.n_classes > 0, settings.protocol == "paper"
    model = given.get("model", {}).get("type", "rf" if method == "baco" else "svm")
    keep = _kept_names(settings.search.keep, dataset.names)
    if paper:
        defaults = _paper(model, method, classification)
    else:
        defaults = _recommended(model, method, dataset, len(keep))
    has_internal_test = bool((dataset.sets == INTERNAL_TEST).any())
    defaults["objective"]["validation"] = "holdout" if has_internal_test else "cv"
    if method == "none" or (STRATEGIES[method].deterministic and paper):
        defaults["search"]["repeats"] = 1

    keys = merged(defaults, given)
    keys["model"] |= {"type": model, "grid": _grid(MODELS[model], model, settings, dataset)}
    own = STRATEGIES[method].Settings
    allowed = {*own.model_fields, *CommonSearchSpec.model_fields}
    if unused := [key for key in given.get("search", {}) if key not in allowed]:
        logger.info("Method %s makes no use of search.%s.", method, ", search.".join(unused))
    search = {key: value for key, value in keys["search"].items() if key in own.model_fields}
    common = {key: keys["search"].get(key) for key in CommonSearchSpec.model_fields}
    keys["search"] = common | {"method": method, "keep": keep}
    keys["search"] |= validated(own, search, "search").model_dump(mode="json")
    for key in ("protocol", "interval_level", "seed"):
        keys[key] = getattr(settings, key)
    filled = validated(Settings, keys)
    _check(filled, dataset)
    return filled


def _kept_names(keep: list[str], pool: list[str]) -> list[str]:
    names = []
    for name in keep:
        matches = [name] if name in pool else [n for n in pool if n.casefold() == name.casefold()]
        if len(matches) != 1:
            raise InputError(
                f"search.keep: '{name}' is not in the descriptor pool.{suggestion(name, pool)} "
                "`waac inspect` shows what was left out, and why."
            )
        names += matches
    return list(dict.fromkeys(names))


def _grid(model: Model, name: str, settings: Settings, dataset: Dataset) -> dict[str, list[Value]]:
    classification, target = dataset.n_classes > 0, dataset.y[dataset.training]
    defaults = model.default_grid(settings.protocol == "paper", classification)
    given, known = settings.model.values, [parameter.name for parameter in model.parameters]
    if foreign := [key for key in given if key not in known]:
        raise InputError(
            f"model.grid.{foreign[0]} is not a parameter of model.type {name}, "
            f"which has {', '.join(known)}."
        )

    def is_usable(key: str, value: Value) -> bool:
        try:
            model.usable_grid(defaults | {key: [value]}, target, classification)
        except InputError:
            return False
        return True

    grid = {
        key: list(
            given.get(key) or [v for v in defaults[key] if is_usable(key, v)] or defaults[key]
        )
        for parameter in model.parameters
        if not (classification and parameter.regression_only)
        for key in [parameter.name]
    }
    model.usable_grid(grid, target, classification)
    if (points := math.prod(map(len, grid.values()))) > MOST_GRID_POINTS:
        raise InputError(
            f"model.grid has {points:,} combinations, and the limit is {MOST_GRID_POINTS:,}. "
            "Use larger steps."
        )
    return grid


def _check(settings: Settings, dataset: Dataset) -> None:
    task, metric, search = dataset.schema.task, settings.objective.metric, settings.search
    if METRICS[metric].task != task:
        fitting = ", ".join(name for name, other in METRICS.items() if other.task == task)
        raise InputError(
            f"objective.metric {metric} does not apply to {task}. Use one of {fitting}, "
            "or set data.task."
        )
    if len(search.keep) > (search.max_descriptors or np.inf):
        raise InputError(
            f"search.keep names {len(search.keep)} descriptors, but search.max_descriptors is "
            f"{search.max_descriptors}. Raise the limit, or keep fewer."
        )
