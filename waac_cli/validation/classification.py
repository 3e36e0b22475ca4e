"""The statistics of a classifier."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from waac_cli.validation.metrics import METRICS, confusion_matrices, ratio, sensitivities
from waac_cli.validation.plain import number


def classification_statistics(
    observed_codes: np.ndarray, outputs: np.ndarray, classes: Sequence[Any]
) -> dict[str, Any]:
    """Plain JSON, with None for what is undefined. `outputs` is (rows, classes).

    The confusion matrix has a row for each observed class and a column for each predicted one.
    """
    observed, outputs = np.asarray(observed_codes), np.asarray(outputs, float)
    labels = [label.item() if isinstance(label, np.generic) else label for label in classes]
    confusion = confusion_matrices(observed, outputs[None])[0]
    members = confusion.sum(axis=1)
    false_alarms = confusion.sum(axis=0) - confusion.diagonal()
    specificities = 1 - ratio(false_alarms, len(observed) - members)
    return {
        "n": len(observed),
        **{
            name: number(metric.score_one(observed, outputs))
            for name, metric in METRICS.items()
            if metric.task == "classification"
        },
        "per_class": {
            str(label): {"n": int(n), "sensitivity": number(found), "specificity": number(spared)}
            for label, n, found, spared in zip(
                labels, members, sensitivities(confusion), specificities, strict=True
            )
        },
        "classes": labels,
        "confusion_matrix": confusion.tolist(),
    }
