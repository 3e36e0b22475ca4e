"""Tables of five shapes, each for regression and for classification."""

from collections.abc import Iterator

import numpy as np

from benchmarks.common import dataset
from waac_cli.data.dataset import Dataset
from waac_cli.data.load import dataset_from_arrays


def synthetic(rows: int, width: int, binary: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Correlated descriptors or sparse bits, and a noisy, curved function of ten of them."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 8)) @ rng.normal(size=(8, width)) / 3 + rng.normal(
        size=(rows, width)
    )
    if binary:
        x = (x > rng.uniform(0.5, 3, width)).astype(float)
    z = (x[:, :10] - x[:, :10].mean(axis=0)) / x[:, :10].std(axis=0)
    return x, z @ np.linspace(1, 0.2, 10) + z[:, 0] * z[:, 1] / 2 + rng.normal(size=rows)


def as_dataset(x: np.ndarray, y: np.ndarray, task: str = "regression") -> Dataset:
    return dataset_from_arrays(x, y, [f"d{j}" for j in range(x.shape[1])], task)


def shapes() -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    if tiny := dataset("benchmarks/selwood.csv", "neg_logEC50", external="none"):
        yield "tiny", tiny.x, tiny.y
    if medium := dataset("solubility/train.csv", "logS", external="none"):
        yield "medium", medium.x, medium.y
    if wide := dataset("benchmarks/colon.csv", "gene1", external="none"):
        yield "wide", wide.x, wide.y
    yield "tall", *synthetic(10_000, 40)
    yield "fingerprints", *synthetic(1000, 1024, binary=True)
