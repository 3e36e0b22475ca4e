"""Roles, leaks, cleaning and splits of a training table, and new tables for its model."""

import io
import json

import numpy as np
import pandas as pd
import pytest

from waac_cli.data import delimited
from waac_cli.data.archive import dataset_from_stored, dataset_to_arrays
from waac_cli.data.dataset import EXTERNAL
from waac_cli.data.load import dataset_from_arrays, load_dataset
from waac_cli.data.new_rows import MissingColumns, read_measured, read_rows
from waac_cli.data.settings import DataSpec
from waac_cli.errors import InputError

N = 60


def compounds(seed=0, n=N):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n, 4)).round(5), columns=list("abcd"))
    frame.insert(0, "id", [f"m{seed}_{i}" for i in range(n)])
    return frame.assign(y=(frame.a + rng.normal(size=n)).round(4))


@pytest.fixture
def saved(tmp_path):
    def save(frame, name="train.csv", **options):
        frame.to_csv(tmp_path / name, index=False, **options)
        return tmp_path / name

    return save


@pytest.fixture
def load(saved):
    def load(frame, **keys):
        return load_dataset(DataSpec(**{"train": saved(frame), "target": "y"} | keys), seed=1)

    return load


def test_what_is_left_out_and_why(load):
    frame, rng = compounds(), np.random.default_rng(1)
    frame = frame.assign(
        k=np.sort(rng.choice(90, N, replace=False)),
        shuffled=rng.permutation(N),
        CID=rng.choice(10**6, N),
        ratio=10**frame.y,
        potent=(frame.y > 0).astype(int),
        y_calc=frame.y + rng.normal(size=N),
        supplier=rng.choice(["Acme", "Bolt"], N),
        one=1,
        again=frame.a,
        sparse=frame.b.where(frame.index < 20),
        nO=rng.integers(0, 9, N),
        **{"$PRED": frame.y + rng.normal(size=N), "residual sugar": rng.random(N)},
    )
    dataset = load(frame)
    assert dataset.names == [*"abcd", "nO", "residual sugar"]
    reasons = dataset.account["left_out"]
    assert reasons["k"] == reasons["shuffled"] == "a row counter"
    assert reasons["ratio"] == reasons["potent"] == "a monotone copy of the target"
    assert reasons["$PRED"] == reasons["y_calc"] == "a model's predictions"
    assert reasons["again"] == "duplicate of a"
    named = load(frame, descriptors=["a", "again", "one", "k", "RATIO", "s*"])
    assert named.names == ["a", "k", "ratio", "one", "again"]


def test_the_measurement_behind_the_classes_is_left_out(load):
    frame = compounds()
    frame["clusters"] = np.where(frame.y > 0, 9, 0) + frame.b
    dataset = load(frame.assign(assay=frame.y, y=np.where(frame.y > 0, "hit", "miss")))
    assert dataset.names == [*"abcd", "clusters"]


def test_a_near_copy_is_a_warning(load):
    frame = compounds()
    dataset = load(frame.assign(second=frame.y + 0.1 * frame.b))
    assert "second" in dataset.names
    assert "second" in dataset.account["warnings"][0]


def test_names_and_patterns(load):
    frame = compounds().rename(columns={"a": "F01[N-N]", "b": "nH", "c": "NH", "d": "F01N"})
    assert load(frame, target="Y", descriptors=["F01[N-N]", "nH"]).names == ["F01[N-N]", "nH"]
    assert load(frame, exclude="F0*").names == ["nH", "NH"]
    with pytest.raises(InputError, match="Did you mean 'F01N'"):
        load(frame, descriptors=["F01NN"])


def test_gaps_and_rows_without_a_target(load):
    frame = compounds()
    frame.loc[3, "y"] = frame.loc[5, "b"] = np.nan
    dataset = load(frame)
    assert np.isnan(dataset.x).sum() == 1
    assert dataset.account["imputed"] == {"b": 1}
    assert dataset.account["rows_left_out"] == {"no target": {"count": 1, "ids": ["m0_3"]}}


@pytest.mark.parametrize(
    ("cell", "key", "policy", "value"),
    [
        ("216-220", "ranges", "midpoint", 218),
        ("216–8", "ranges", "midpoint", 217),
        ("-5 to -3", "ranges", "midpoint", -4),
        (">10", "censored", "bound", 10),
        ("≤ 0.5", "censored", "drop", None),
        ("decomposes on heating", "stray_text", "missing", None),
    ],
)
def test_targets_that_are_not_numbers(load, cell, key, policy, value):
    frame = compounds().astype({"y": object})
    frame.loc[0, "y"] = cell
    with pytest.raises(InputError, match=f"row 2, 'y'.*data.{key}={policy}"):
        load(frame)
    dataset = load(frame, **{key: policy})
    assert (dataset.y[0] if dataset.ids[0] == "m0_0" else None) == value


def test_logarithm(load):
    frame = compounds()
    np.testing.assert_allclose(load(frame.assign(y=10**frame.y), transform="log10").y, frame.y)
    with pytest.raises(InputError, match="no logarithm"):
        load(frame, transform="log10")


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["hit", "hit", "Hit ", "miss"], ["hit", "miss"]),
        (["1.0", "-1", "1", "10"], [-1, 1, 10]),
        (["+", "-", "+", "none"], ["+", "-", "none"]),
    ],
)
def test_class_labels(load, labels, classes):
    dataset = load(compounds().assign(y=labels * (N // 4)))
    assert (dataset.schema.task, dataset.schema.classes) == ("classification", classes)
    assert set(dataset.y[dataset.external]) == set(range(len(classes)))


def test_targets_from_a_second_file(load, saved):
    frame = compounds()
    listed = saved(frame[["id", "y"]][::-1], "y.act", header=False, sep=" ")
    assert load(frame.drop(columns="y"), targets=listed).y.tolist() == frame.y.tolist()


def test_a_summary_row_is_no_compound(load):
    frame = compounds()
    frame.loc[N] = frame.mean(numeric_only=True)
    assert len(load(frame).y) == N


def test_external_rows_decide_nothing(load, saved):
    frame = compounds().assign(rare=0.0, y=["p", "q"] * (N // 2))
    other = compounds(1).assign(rare=np.arange(N), y=["p", "a", "q"] * (N // 3), b=np.nan)
    alone = load(frame, external="none")
    marked = pd.concat([frame.assign(set="Training"), other.assign(set="test")])
    for dataset in (load(frame, external=saved(other, "other.csv")), load(marked)):
        assert (dataset.names, dataset.schema) == (alone.names, alone.schema)
        for part in ("x", "y", "groups"):
            np.testing.assert_array_equal(getattr(dataset, part)[:N], getattr(alone, part))
        assert len(dataset.external) == 40
        assert "class that no training row has (a)" in dataset.account["warnings"][0]


def test_repeated_compounds(load, saved):
    frame = compounds()
    twice = pd.concat([frame, frame.assign(id=frame.id + "b", y=frame.y + 1)])
    dataset = load(twice, descriptors=["a"])
    assert (dataset.groups[:N] == dataset.groups[N:]).all()
    assert (dataset.sets[:N] == dataset.sets[N:]).all()
    assert len(dataset.account["conflicts"]) == 48
    external = saved(pd.concat([compounds(1), frame[:2].assign(id="new")]), "other.csv")
    assert np.flatnonzero(load(frame, external=external).repeated).tolist() == [120, 121]


def test_coarse_columns_do_not_make_compounds_one(load):
    frame = compounds()
    frame[list("abcd")] = (frame[list("abcd")] > 0).astype(int)
    assert len(set(load(frame).groups)) == N


def test_groups_and_split_columns(load):
    frame = compounds().assign(series=np.arange(N) % 10, held=np.arange(N) % 4 // 3)
    dataset = load(frame, groups="series", exclude="held")
    assert len(set(frame.series[dataset.external])) == 2
    assert len(dataset.external) == 12
    with pytest.raises(InputError, match=r"data.external_labels"):
        load(frame, split_column="held")
    marked = load(frame, split_column="held", external_labels=1)
    assert ((marked.sets == EXTERNAL) == frame.held).all()
    with pytest.raises(InputError, match="never split"):
        load(frame, split_column="held", external_labels=1, groups="series")


def test_kennard_stone_trains_on_the_extremes(load):
    frame = compounds()
    dataset = load(frame, split="kennard-stone", descriptors=["a"])
    assert len(dataset.external) == 12
    assert {frame.a.idxmin(), frame.a.idxmax()} <= set(dataset.training)


def test_arrays_give_what_the_table_gives(load):
    frame = compounds().assign(e=1.0)
    frame = pd.concat([frame, frame[:3].assign(id=list("xyz"))])
    table = load(frame, external=None)
    arrays = dataset_from_arrays(frame[list("abcde")], frame.y, "abcde", "regression")
    assert arrays.names == table.names
    for part in ("x", "y", "groups", "sets"):
        np.testing.assert_array_equal(getattr(arrays, part), getattr(table, part))
    flat = dataset_from_arrays(np.ones((4, 2)), list("qpqp"), "ab", "classification")
    assert (flat.names, flat.schema.classes, flat.y.tolist()) == (["a"], ["p", "q"], [1, 0, 1, 0])


@pytest.mark.parametrize("columns", [list("abcd"), list("ab")])
def test_a_stored_dataset_recognises_its_training_rows(load, saved, tmp_path, columns):
    original, stream = load(compounds()), io.BytesIO()
    np.savez(stream, **dataset_to_arrays(original))
    stream.seek(0)
    stored = dataset_from_stored(np.load(stream, allow_pickle=False))
    assert (stored.schema, stored.account) == (original.schema, original.account)
    assert str(tmp_path) not in json.dumps(stored.account)
    measured = read_measured(saved(compounds()[[*columns, "y"]]), stored, ["b", "a"], {})
    np.testing.assert_array_equal(measured.repeated, original.sets != EXTERNAL)
    np.testing.assert_array_equal(measured.x, original.x[:, [1, 0]])
    with pytest.raises(MissingColumns, match="'y'"):
        read_measured(saved(compounds()[columns]), stored, ["a"], {})


def test_every_row_to_predict_is_kept(load, tmp_path):
    schema, path = load(compounds()).schema, tmp_path / "new.csv"
    path.write_text("B;id;a;x\n1,5;007;2;?\n;gap;2;?\n;none;;?\noops;bad;1;?\n1;short\n3;;4;?\n")
    (rows,) = read_rows(path, schema, ["a", "b"], {})
    assert rows.ids.tolist() == ["007", "gap", "none", "bad", "short", "6"]
    assert [bool(problem) for problem in rows.problems] == [0, 0, 1, 1, 1, 0]
    assert rows.notes.tolist() == ["", "imputed: b", "", "", "", ""]
    assert rows.x[[0, 5]].tolist() == [[2, 1.5], [4, 3]]
    with pytest.raises(MissingColumns, match="c, d"):
        next(read_rows(path, schema, ["a", "c", "d"], {}))


def test_rows_come_in_chunks(load, saved, monkeypatch):
    schema, frame = load(compounds()).schema, compounds(1, 500)
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 500)
    chunks = list(read_rows(saved(frame[["a", "b"]]), schema, ["b"], {}))
    assert len(chunks) > 5
    assert np.concatenate([rows.x[:, 0] for rows in chunks]).tolist() == frame.b.tolist()
    assert chunks[-1].ids[-1] == "500"


def test_a_twin_in_another_case_is_no_stand_in(load, saved):
    frame = compounds().rename(columns={"a": "nH", "b": "NH"})
    schema = load(frame).schema
    with pytest.raises(MissingColumns):
        next(read_rows(saved(frame.drop(columns="nH")), schema, ["nH"], {}))


def test_columns_without_a_header_keep_their_places(saved):
    frame = compounds()[["y", "a", "b"]]
    spec = DataSpec(train=saved(frame, header=False), target="column1", header=False)
    schema = load_dataset(spec, 1).schema
    (rows,) = read_rows(saved(frame[["a", "b"]], header=False), schema, ["column3"], {})
    assert rows.x[:, 0].tolist() == frame.b.tolist()


def test_structures(load, saved):
    pytest.importorskip("rdkit")
    rings = ["c1ccccc1", "C1CCCCC1", "c1ccncc1", "C1CCOC1", "C1CC1"]
    smiles = [f"{'C' * n}{ring}" for ring in rings for n in (1, 2, 3, 4)]
    frame = pd.DataFrame({"SMILES": [*smiles, "c1ccccc1C", "C1CC"], "y": compounds(n=22).y})
    dataset = load(frame, descriptors=["MolWt", "TPSA"], split="scaffold")
    assert dataset.schema.computed == dataset.names == ["MolWt", "TPSA"]
    assert dataset.account["rows_left_out"]["no usable structure"]["ids"] == ["C1CC"]
    assert dataset.groups[0] == dataset.groups[20]
    assert len({row // 4 for row in dataset.external}) == 1
    new = saved(pd.DataFrame({"smiles": ["CCO", "C1CC"]}), "new.smi", header=False)
    (rows,) = read_rows(new, dataset.schema, ["MolWt"], {})
    assert rows.x[0, 0] == pytest.approx(46.069)
    assert [bool(problem) for problem in rows.problems] == [False, True]
    with pytest.raises(InputError, match=r"data.compute=true"):
        load(frame.assign(weight=compounds(n=22).a))
