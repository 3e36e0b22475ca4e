"""Loading a clean table beside pandas.read_csv, and how the time grows with ten times the rows.

python -m benchmarks.reading [--megabytes 100] [--repeats 5]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.csv

from benchmarks.common import fastest
from waac_cli.data.load import load_dataset
from waac_cli.data.settings import DataSpec
from waac_cli.data.writing import write_csv

DESCRIPTORS = 200
BYTES_PER_ROW = 1550


def write_table(path: Path, n_rows: int) -> None:
    """Like a descriptor export: an id, a target, and one column of counts for three of reals."""
    rng = np.random.default_rng(0)
    columns = {"id": np.char.add("mol", np.arange(n_rows).astype(str))}
    columns["y"] = rng.normal(160, 60, n_rows).round(1)
    for j in range(DESCRIPTORS):
        counts = j % 4 == 0
        columns[f"d{j}"] = rng.poisson(4, n_rows) if counts else rng.normal(0, 9, n_rows).round(6)
    with path.open("w", newline="") as stream:
        write_csv(columns, stream)


def compare(path: Path, repeats: int) -> float:
    """Print both times, after checking that both read the same numbers. Returns ours."""
    spec = DataSpec(train=path, target="y")
    dataset, frame = load_dataset(spec, seed=1), pd.read_csv(path)
    np.testing.assert_allclose(dataset.x, frame.drop(columns=["id", "y"]).to_numpy(), rtol=1e-12)
    del dataset, frame
    ours = fastest(lambda: len(load_dataset(spec, seed=1).y), repeats)[0]
    theirs = fastest(lambda: len(pd.read_csv(path)), repeats)[0]
    arrow = fastest(lambda: len(pyarrow.csv.read_csv(path)), repeats)[0]
    print(
        f"{path.stat().st_size / 1e6:6.1f} MB: waac {ours:.2f} s (read, clean, split), "
        f"pandas.read_csv {theirs:.2f} s, ratio {ours / theirs:.2f}; "
        f"Arrow's parser alone {arrow:.2f} s"
    )
    return ours


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=100)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    n_rows = int(options.megabytes * 1e6 / BYTES_PER_ROW)
    seconds = []
    with tempfile.TemporaryDirectory() as folder:
        for rows in (n_rows // 10, n_rows):
            path = Path(folder, "table.csv")
            write_table(path, rows)
            seconds.append(compare(path, options.repeats))
    print(f"Ten times the rows take {seconds[1] / seconds[0]:.1f} times as long.")


if __name__ == "__main__":
    main()
