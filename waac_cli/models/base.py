"""What a model is: it scores candidates on folds, and fits one into arrays that predict."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from waac_cli.models.folds import Folds

Arrays = dict[str, np.ndarray]
Value = float | int | str
Grid = Mapping[str, Sequence[Value]]


@dataclass(frozen=True)
class Parameter:
    """One key of a model's grid. In arrays, its named values are coded -1, -2, and so on."""

    name: str
    description: str
    integer: bool = False
    above: float | None = None  # numbers must exceed this
    at_least: float | None = None
    words: tuple[str, ...] = ()
    numeric: bool = True  # False: only the words are allowed
    regression_only: bool = False

    def encode(self, value: Value) -> float:
        return -1.0 - self.words.index(value) if isinstance(value, str) else float(value)

    def decode(self, code: float) -> Value:
        if code < 0:
            return self.words[int(-1 - code)]
        return int(code) if float(code).is_integer() else float(code)


class Fit(NamedTuple):
    arrays: Arrays  # all that `predict` needs
    values: np.ndarray  # the parameter values in effect
    importance: np.ndarray | None = None  # the model's own, per selected descriptor
    out_of_bag: np.ndarray | None = None  # outputs for the training rows; NaN where there is none


class Scorer(ABC):
    """A model prepared for given folds. Several threads call it at once."""

    def __init__(self, folds: Folds) -> None:
        self.folds = folds

    @abstractmethod
    def outputs(self, subsets: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Out-of-fold outputs, float64 (candidates, validated rows, outputs).

        There is one output for regression and one per class otherwise, the largest naming the
        class. A fit that did not converge gives NaN. A candidate's outputs depend on nothing but
        the folds, its subset and its values, to the last bit.
        """

    def squared_errors(self, subsets: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Each candidate's sum of squared residuals, for models that have a shorter way to it."""
        residuals = self.outputs(subsets, values)[:, :, 0] - self.folds.validated_target
        return np.square(residuals).sum(axis=1)


class Model(ABC):
    """A kind of model. Its module imports numba only once a kernel is needed."""

    title: ClassVar[str]  # as in "this ... model"
    parameters: ClassVar[tuple[Parameter, ...]]  # the columns of `values`, in order
    outputs_are_probabilities: ClassVar[bool] = False
    linear: ClassVar[bool] = False  # has `coefficients` and `intercepts`, and leverage applies

    @abstractmethod
    def default_grid(self, paper: bool, classification: bool) -> dict[str, list[Value]]:
        """The values of every parameter under the paper's protocol or the recommended one."""

    def axes(self, grid: Grid, pool_size: int, n_rows: int) -> list[np.ndarray]:
        """Each parameter's coded values, for a pool size and the rows that a fold trains on."""
        return [
            np.array([parameter.encode(value) for value in grid.get(parameter.name, [0])])
            for parameter in self.parameters
        ]

    def scan_axes(self, grid: Grid, pool_size: int, n_rows: int) -> list[np.ndarray]:
        """The values that `waac scan` tries."""
        return self.axes(grid, pool_size, n_rows)

    def effective(self, values: np.ndarray, sizes: np.ndarray, n_rows: int) -> np.ndarray:
        """The values that candidates with `sizes` descriptors are really fitted with."""
        return values

    def usable_grid(self, grid: Grid, target: np.ndarray, classification: bool) -> None:  # noqa: B027
        """Raise an InputError for grid values that cannot work with this target."""

    def memory(self, n_rows: int, n_descriptors: int, n_folds: int, n_outputs: int) -> int:
        """The bytes that one scorer needs beyond its folds, at the least."""
        return 0

    @abstractmethod
    def prepare(self, folds: Folds, spare_bytes: int) -> Scorer:
        """A scorer. Each thread that calls it may use `spare_bytes`, which changes only speed."""

    @abstractmethod
    def fit(self, folds: Folds, values: np.ndarray, spare_bytes: int) -> Fit:
        """Fit every descriptor of `folds`, which has one fold that validates no rows."""

    @abstractmethod
    def predictor(self, arrays: Arrays, n_classes: int) -> Callable[[np.ndarray], np.ndarray]:
        """A function from standardised rows (rows, descriptors) to outputs (rows, outputs)."""

    def domain_space(self, arrays: Arrays, z: np.ndarray) -> np.ndarray:
        """The coordinates in which the applicability domain is measured."""
        return z

    def describe(self, values: np.ndarray, classification: bool) -> dict[str, Any]:
        """Coded values as users write them."""
        return {
            parameter.name: parameter.decode(code)
            for parameter, code in zip(self.parameters, values, strict=True)
            if not (classification and parameter.regression_only)
        }
