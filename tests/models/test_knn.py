from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from waac_cli.errors import InputError
from waac_cli.models.folds import make_folds
from waac_cli.models.knn import ARITHMETIC, EXPONENTIAL, GEOMETRIC, INVERSE_DISTANCE, Neighbours

KNN = Neighbours()
WEIGHTS = {
    ARITHMETIC: "uniform",
    GEOMETRIC: "uniform",
    INVERSE_DISTANCE: "distance",
    EXPONENTIAL: lambda distances: np.exp(-distances),
}


def table(n_rows, n_classes=0, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n_rows, 7)) * [1, 1e6, 1e-6, 1, 1, 1, 0] + 100
    x[rng.random(n_rows) < 0.2, 0] = np.nan
    return x, rng.integers(n_classes, size=n_rows) if n_classes else rng.lognormal(size=n_rows)


def scored(folds, *values):
    everything = np.ones((len(values), len(folds.columns)), bool)
    return KNN.prepare(folds, 0).outputs(everything, np.array(values, float))


def fitted(x, y, values, **options):
    folds = make_folds(x, y, **options)
    predict = KNN.predictor(KNN.fit(folds, np.array(values, float), 0).arrays, folds.n_classes)
    return lambda rows: predict(folds.scaling(0).apply(np.array(rows, float)))


def by_scikit_learn(folds, fold, k, weighting):
    z, rows = folds.scaling(fold).apply(folds.columns.T), folds.training_rows(fold)
    queries = z[slice(*folds.bounds[fold : fold + 2])]
    settings = {"n_neighbors": min(k, folds.fewest_training_rows), "weights": WEIGHTS[weighting]}
    target = folds.target[rows]
    if folds.n_classes:
        votes = KNeighborsClassifier(**settings).fit(z[rows], target).predict_proba(queries)
        votes *= folds.class_weights[fold]
        return votes / votes.sum(axis=1, keepdims=True)
    forth, back = (np.log, np.exp) if weighting == GEOMETRIC else (np.asarray, np.asarray)
    model = KNeighborsRegressor(**settings).fit(z[rows], forth(target))
    return back(model.predict(queries))[:, None]


@pytest.mark.parametrize("rows_per_fold", [1, 3, 40])
@given(
    n_rows=st.integers(50, 200),
    n_classes=st.sampled_from([0, 3]),
    k=st.sampled_from([1, 2, 15, 64, 65, 500]),
    weighting=st.sampled_from(list(WEIGHTS)),
    clip=st.sampled_from([2.0, np.inf]),
)
def test_scoring_and_prediction_match_scikit_learn(
    rows_per_fold, n_rows, n_classes, k, weighting, clip
):
    weighting = ARITHMETIC if n_classes and weighting == GEOMETRIC else weighting
    x, y = table(n_rows, n_classes, seed=n_rows)
    options = {"n_classes": n_classes, "balanced": True, "clip": clip}
    folds = make_folds(x, y, np.arange(n_rows) // rows_per_fold - 1 + (n_rows % 2), **options)
    k = min(k, folds.fewest_training_rows) if rows_per_fold == 40 else k
    outputs = scored(folds, [k, weighting])[0]
    for fold in (0, folds.n_folds // 2, folds.n_folds - 1):
        rows, validated = folds.training_rows(fold), slice(*folds.bounds[fold : fold + 2])
        if len(set(folds.target[rows])) < n_classes:
            continue
        expected = by_scikit_learn(folds, fold, k, weighting)
        values = [min(k, folds.fewest_training_rows), weighting]
        predict = fitted(folds.columns.T[rows], folds.target[rows], values, **options)
        np.testing.assert_allclose(outputs[validated], expected, rtol=1e-4)
        np.testing.assert_allclose(predict(folds.columns.T[validated]), expected, rtol=1e-4)


@pytest.mark.parametrize("n_folds", [4, 120])
def test_outputs_do_not_depend_on_the_batch(n_folds):
    x, y = table(120)
    scorer = KNN.prepare(make_folds(np.round(x), y, np.arange(120) % n_folds), 0)
    subsets = np.array([[1, 0, 0, 1, 1, 0, 0], [0, 1, 1, 1, 0, 0, 1]], bool)[[0, 1, 0, 0]]
    values = np.array([[1, ARITHMETIC], [5, GEOMETRIC], [70, EXPONENTIAL], [9, INVERSE_DISTANCE]])
    alone = list(map(scorer.outputs, subsets[:, None], values[:, None]))
    np.testing.assert_array_equal(np.concatenate(alone), scorer.outputs(subsets, values))


@pytest.mark.parametrize("n_folds", [2, 100])
def test_a_duplicate_takes_all_the_weight_under_inverse_distance(n_folds):
    x, y = table(100)
    x[50:] = x[:50]
    folds = make_folds(x, y, np.arange(100) * n_folds // 100)
    np.testing.assert_array_equal(scored(folds, [5, INVERSE_DISTANCE])[0, :, 0], np.roll(y, 50))


@given(st.integers(0, 999), st.integers(1, 1500), st.integers(1, 40), st.sampled_from([2, 5, 999]))
def test_the_neighbours_are_those_of_a_stable_sort(seed, n_rows, k, levels):
    rng, k = np.random.default_rng(seed), min(k, n_rows)
    rows, queries = rng.integers(levels, size=(n_rows, 4)), rng.integers(levels, size=(37, 4))
    target = rng.normal(size=n_rows)
    arrays = {"rows": rows.astype(np.float32), "target": target, "class_weights": np.empty(0)}
    predict = KNN.predictor(arrays | {"settings": np.array([k, ARITHMETIC])}, 0)
    nearest = np.square(queries[:, None] - rows).sum(axis=2).argsort(axis=1, kind="stable")[:, :k]
    np.testing.assert_allclose(predict(queries * 1.0)[:, 0], target[nearest].mean(axis=1))


def test_duplicates_share_the_weight_and_ties_go_to_the_earlier_row():
    x, y = np.arange(300.0)[:, None] % 3, np.arange(300.0)
    assert fitted(x, y, [4, ARITHMETIC])([[1]]) == np.mean([1, 4, 7, 10])
    assert fitted(x, y, [150, INVERSE_DISTANCE])([[1]]) == y[1::3].mean()


@pytest.mark.parametrize("outlier", [1e9, 1e25, 1e80])
def test_leaving_one_out_survives_an_outlier(outlier):
    x, y = table(60)
    x[7, 3] = outlier
    folds = make_folds(x, y, np.arange(60), clip=10)
    expected = [by_scikit_learn(folds, fold, 5, EXPONENTIAL)[0] for fold in range(60)]
    np.testing.assert_allclose(scored(folds, [5, EXPONENTIAL])[0], expected, rtol=1e-4)


def test_exponential_weights_survive_any_distance():
    predict = fitted(np.array([[-1.0], [0], [1]]), np.array([1.0, 2, 3]), [2, EXPONENTIAL])
    far, absurd = predict([[2000], [1e200]])[:, 0]
    assert far == pytest.approx((3 + 2 / np.e) / (1 + 1 / np.e), rel=1e-3)
    assert 1 <= absurd <= 3


def test_prediction_in_blocks_equals_prediction_alone():
    x, y = table(30)
    predict = fitted(x, y, [3, INVERSE_DISTANCE])
    rows = table(40_000, seed=1)[0]
    np.testing.assert_array_equal(predict(rows)[-5:], predict(rows[-5:]))
    assert predict(rows[:0]).shape == (0, 1)


@pytest.mark.parametrize(("n_rows", "distinct"), [(100, 13), (8, 9), (1, 1)])
def test_the_papers_grid_folds_to_its_distinct_models(n_rows, distinct):
    values = np.array(list(product(*KNN.axes(KNN.default_grid(True, False), 10, n_rows))))
    assert len(np.unique(KNN.effective(values, np.full(16, 10), n_rows), axis=0)) == distinct


def test_the_geometric_mean_needs_positive_targets():
    grid = {"k": [5], "weighting": ["geometric"]}
    KNN.usable_grid(grid, np.array([1.0, 2]), False)
    KNN.usable_grid(KNN.default_grid(True, True), np.array([0, 1]), True)
    with pytest.raises(InputError, match="the lowest is 0"):
        KNN.usable_grid(grid, np.array([0.0, 2]), False)
    with pytest.raises(InputError, match="classes"):
        KNN.usable_grid(grid, np.array([1, 2]), True)


@pytest.mark.parametrize(
    ("name", "array", "fault"),
    [
        ("settings", [4, ARITHMETIC], "k is out of range"),
        ("settings", [0, ARITHMETIC], "k is out of range"),
        ("settings", [2, 7], "weighting"),
        ("settings", [2, GEOMETRIC], "geometric"),
        ("target", [0.0, 1.0], "targets"),
        ("target", [0.0, 1.0, 2.0], "class is unknown"),
        ("class_weights", [1.0], "class weights"),
        ("rows", [[0.0], [1.0], [np.nan]], "not finite"),
    ],
)
def test_a_damaged_model_is_refused(name, array, fault):
    folds = make_folds(np.eye(3), np.array([0, 1, 1]), n_classes=2)
    arrays = KNN.fit(folds, np.array([2.0, ARITHMETIC]), 0).arrays
    with pytest.raises(ValueError, match=fault):
        KNN.predictor({**arrays, name: np.array(array)}, 2)


def test_leaving_out_each_melting_point_matches_scikit_learn(real_data):
    frame = pd.read_csv(real_data / "karthikeyan" / "internaltraining.csv").select_dtypes("number")
    y = frame.pop("mp").to_numpy()
    folds = make_folds(frame.to_numpy(), y, np.arange(len(y)))
    sampled = range(0, len(y), 60)
    expected = [by_scikit_learn(folds, fold, 15, EXPONENTIAL)[0] for fold in sampled]
    np.testing.assert_allclose(scored(folds, [15, EXPONENTIAL])[0, sampled], expected, rtol=1e-4)
