"""Time saved before a command's work begins."""

import sys


class _NoPandas:
    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ImportError(name)


def load_arrow_without_pandas() -> None:
    """Arrow looks for pandas once, at its first array, and importing it outlasts most reads."""
    import pyarrow as pa

    sys.meta_path.insert(0, hider := _NoPandas())
    try:
        pa.array([0])
    finally:
        sys.meta_path.remove(hider)
