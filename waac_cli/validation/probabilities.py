"""Class probabilities from margins, by temperature scaling, which never changes the class."""

import numpy as np

_SHARPNESSES = np.geomspace(0.01, 100, 81)


def softmax(outputs: np.ndarray, sharpness: float) -> np.ndarray:
    weights = np.exp(sharpness * (outputs - outputs.max(axis=1, keepdims=True)))
    return weights / weights.sum(axis=1, keepdims=True)


def fit_sharpness(observed: np.ndarray, outputs: np.ndarray) -> float:
    """The sharpness with the least log loss on out-of-fold outputs, (rows, classes).

    As in Platt scaling, the labels are softened, so that a few clean rows do not buy certainty.
    """
    n, n_classes = outputs.shape
    labels = (n * np.eye(n_classes)[observed.astype(int)] + 1) / (n + n_classes)
    losses = [-(labels * np.log(softmax(outputs, s) + 1e-300)).sum() for s in _SHARPNESSES]
    return float(_SHARPNESSES[np.argmin(losses)])
