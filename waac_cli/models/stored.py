"""Checks on a stored model's arrays, which may come from anywhere, before a kernel reads them."""

from dataclasses import dataclass

import numpy as np

from waac_cli.models.base import Arrays


@dataclass(frozen=True)
class StoredArrays:
    model: str  # its name in messages
    arrays: Arrays

    def require(self, condition: bool | np.bool_, fault: str) -> None:
        if not condition:
            raise ValueError(f"the stored {self.model} is damaged: {fault}")

    def get(self, name: str, kind: str, dimensions: int) -> np.ndarray:
        """An array of finite numbers, of NumPy's `kind`: "i" or "f"."""
        self.require(name in self.arrays, f"'{name}' is missing")
        array = self.arrays[name]
        self.require((array.dtype.kind, array.ndim) == (kind, dimensions), f"'{name}' is malformed")
        self.require(np.isfinite(array).all(), f"'{name}' is not finite")
        return array
