import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def table():
    """Only d1 and d4 matter. One column is constant, one has gaps, and the labels' cases differ."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(120, 8)).round(4)).add_prefix("d")
    signal = (3 * frame["d1"] - 2 * frame["d4"] + rng.normal(0, 0.3, 120)).round(4)
    frame.loc[::17, "d6"] = np.nan
    kind = np.select([signal < -1.5, signal < 1.5], ["low", "Medium"], "high")
    return frame.assign(flat=1.0, value=signal, kind=kind)


@pytest.fixture(scope="session")
def X(table):
    return table.drop(columns=["value", "kind"])


@pytest.fixture(scope="session")
def quick():
    return {"ants": 10, "iterations": 5, "repeats": 2}
