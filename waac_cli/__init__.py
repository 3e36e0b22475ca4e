"""QSPR and QSAR models by ant colony search of descriptors and model parameters."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from waac_cli.errors import InputError, Stopped
    from waac_cli.estimator.predictors import WAACClassifier, WAACRegressor
    from waac_cli.estimator.runs import Run, run
    from waac_cli.estimator.selector import WAACSelector
    from waac_cli.estimator.trained import TrainedModel, load_model
    from waac_cli.version import __version__

__all__ = [
    "InputError",
    "Run",
    "Stopped",
    "TrainedModel",
    "WAACClassifier",
    "WAACRegressor",
    "WAACSelector",
    "__version__",
    "load_model",
    "run",
]

# Imported on first use, because every command imports this module.
_HOMES = {
    "InputError": "errors",
    "Run": "estimator.runs",
    "Stopped": "errors",
    "TrainedModel": "estimator.trained",
    "WAACClassifier": "estimator.predictors",
    "WAACRegressor": "estimator.predictors",
    "WAACSelector": "estimator.selector",
    "__version__": "version",
    "load_model": "estimator.trained",
    "run": "estimator.runs",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
