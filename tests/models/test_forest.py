import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from waac_cli.models.folds import make_folds
from waac_cli.models.forest import MAX_FEATURES, Forest

FOREST = Forest()
ROOMY = 2**28
SQRT, THIRD, ALL = (MAX_FEATURES.encode(word) for word in ("sqrt", "third", "all"))


def table(n_rows, n_classes=0, seed=0):
    """Three measurements, two counts and a constant; the first and fourth set the target."""
    rng = np.random.default_rng(seed)
    x = np.column_stack(
        [rng.normal(size=(n_rows, 3)), rng.poisson(1.5, (n_rows, 2)), np.ones(n_rows)]
    )
    y = 2 * x[:, 0] + x[:, 3] + 0.5 * rng.normal(size=n_rows)
    if n_classes:
        y = y.argsort().argsort() * n_classes // n_rows
    return x, y


def fitted(x, y, values, **options):
    folds = make_folds(x, y, **options)
    fit = FOREST.fit(folds, np.array(values, float), ROOMY)
    predict = FOREST.predictor(fit.arrays, folds.n_classes)
    return fit, lambda rows: predict(folds.scaling(0).apply(rows))


def scored(folds, values):
    everything = np.ones((1, len(folds.columns)), bool)
    return FOREST.prepare(folds, ROOMY).outputs(everything, np.array([values], float))[0]


def bootstrap_of_first_tree(x, y, **options):
    """How often each row is drawn, which depends on no descriptor."""
    from waac_cli.models.forest import _forests, _sample
    from waac_cli.models.forest_bins import make_bins
    from waac_cli.models.forest_kernel import grow, make_workspace

    sample, _ = _sample(make_folds(x, y, **options), 0)
    bins = make_bins(*np.zeros((2, 1, len(y)), np.float32))
    forests = _forests(np.ones((1, 1), bool), np.ones((1, 3)), len(y), sample)
    tree, search = make_workspace(bins, sample.n_channels)
    grow(bins, sample, forests, tree, search, 0, 1, True)
    return tree.draws


@pytest.mark.parametrize(
    ("n_classes", "n_rows", "node_size"), [(0, 250, 8), (0, 30, 6), (2, 250, 40), (4, 250, 40)]
)
def test_a_tree_is_scikit_learns_on_the_same_bootstrap(n_classes, n_rows, node_size):
    x, y = table(n_rows, n_classes)
    draws = bootstrap_of_first_tree(x, y, n_classes=n_classes)
    kind = DecisionTreeClassifier if n_classes else DecisionTreeRegressor
    tree = kind(min_samples_split=node_size + 1, random_state=0).fit(x, y, sample_weight=draws)
    fit, predict = fitted(x, y, [1, ALL, node_size], n_classes=n_classes)

    bag = x[draws > 0]
    expected = tree.predict_proba(bag) if n_classes else tree.predict(bag)[:, None]
    assert draws.sum() == n_rows
    assert fit.arrays["nodes"].tolist() == [tree.tree_.node_count]
    np.testing.assert_allclose(predict(bag), expected, atol=1e-5)
    np.testing.assert_allclose(fit.importance, tree.feature_importances_, atol=2e-3)
    np.testing.assert_array_equal(np.isnan(fit.out_of_bag[:, 0]), draws > 0)
    np.testing.assert_array_equal(fit.out_of_bag[draws == 0], predict(x[draws == 0]))


@given(
    n_rows=st.integers(4, 400),
    n_classes=st.sampled_from([0, 2, 3]),
    tries=st.integers(1, 6),
    node_size=st.integers(1, 8),
    clip=st.sampled_from([1.5, np.inf]),
    seed=st.integers(0, 2**63),
)
def test_the_scored_forest_is_the_fitted_one(n_rows, n_classes, tries, node_size, clip, seed):
    x, y = table(n_rows, n_classes, seed)
    x[::7, 1] = np.nan
    options = {"n_classes": n_classes, "balanced": True, "clip": clip, "seed": seed}
    folds = make_folds(x, y, np.arange(n_rows) % 3, **options)
    values = [7, tries, node_size]
    outputs = scored(folds, values)
    for fold in range(3):
        rows, validated = folds.training_rows(fold), slice(*folds.bounds[fold : fold + 2])
        _, predict = fitted(folds.columns.T[rows], folds.target[rows], values, **options)
        np.testing.assert_array_equal(predict(folds.columns.T[validated]), outputs[validated])


@pytest.mark.parametrize("n_classes", [0, 3])
def test_outputs_depend_on_neither_batch_nor_memory_nor_thread(n_classes):
    x, y = table(150, n_classes)
    folds = make_folds(x, y, np.arange(150) % 5, n_classes=n_classes, seed=4)
    subsets = np.array([[1, 1, 0, 1, 0, 0], [0, 1, 0, 0, 1, 1], [1, 0, 0, 0, 0, 0]], bool)
    values = np.array([[10, SQRT, 1], [4, ALL, 5], [12, 0.5, 2]])
    together = FOREST.prepare(folds, ROOMY).outputs(subsets, values)
    for spare_bytes in (0, ROOMY):
        scorer = FOREST.prepare(folds, spare_bytes)
        with ThreadPoolExecutor(3) as threads:
            alone = list(threads.map(scorer.outputs, subsets[:, None], values[:, None]))
        np.testing.assert_array_equal(np.concatenate(alone), together)
    reseeded = FOREST.prepare(folds._replace(seed=5), ROOMY).outputs(subsets, values)
    assert not np.array_equal(reseeded, together)


def test_a_row_left_out_does_not_see_its_own_target():
    x, y = table(40)
    before = scored(make_folds(x, y, np.arange(40)), [10, THIRD, 1])
    y[3] += 100
    after = scored(make_folds(x, y, np.arange(40)), [10, THIRD, 1])
    assert after[3] == before[3]
    assert after.max() > before.max()


@given(n_rows=st.integers(1, 900), levels=st.integers(1, 2000), zeros=st.floats(0, 0.9))
def test_bins_hold_their_values_and_none_is_wasted(n_rows, levels, zeros):
    from waac_cli.models.forest_bins import make_bins

    rng = np.random.default_rng(n_rows)
    column = (rng.integers(-levels, levels, n_rows) * (rng.random(n_rows) > zeros)).astype("f4")
    bins = make_bins(column[None], column[None])
    codes = bins.codes[0]
    assert (bins.lowest[0, codes] <= column).all() and (column <= bins.highest[0, codes]).all()
    assert len(set(codes)) == bins.sizes[0] == min(len(set(column)), 256)


def test_constant_descriptors_do_not_end_a_branch_and_thresholds_lie_midway():
    x = np.zeros((40, 30))
    x[20:, 17] = 10
    fit, predict = fitted(x, x[:, 17] > 0, [20, 1, 1], n_classes=2)
    probes = np.zeros((2, 30))
    probes[:, 17] = 4.9, 5.1
    assert predict(probes).tolist() == [[1, 0], [0, 1]]
    assert fit.importance[17] == 1


def test_equally_good_descriptors_share_the_importance():
    x, y = table(100)
    fit, _ = fitted(np.column_stack([x[:, 0], -x[:, 0], x[:, 0]]), y, [300, 2, 5])
    np.testing.assert_allclose(fit.importance, 1 / 3, atol=0.08)


def test_a_constant_target_is_predicted_exactly():
    x, _ = table(20)
    fit, predict = fitted(x, np.full(20, 0.1), [5, ALL, 1])
    assert (predict(x) == 0.1).all()
    assert fit.importance.sum() == pytest.approx(1)


@pytest.mark.parametrize(("offset", "factor"), [(1e9, 1.0), (0.0, 1e-60), (0.0, 1e60)])
def test_the_targets_unit_does_not_matter(offset, factor):
    x, y = table(100)
    y = np.round(y * 64) / 64
    plain, moved = (fitted(x, t, [10, 2, 5])[1](x) for t in (y, offset + factor * y))
    np.testing.assert_allclose((moved - offset) / factor, plain, atol=1e-4)


def test_class_weights_balance_the_bootstrap():
    x, y = np.zeros((200, 1)), np.arange(200) < 20
    for balanced, share in ((False, 0.1), (True, 0.5)):
        _, predict = fitted(x, y, [100, ALL, 1], n_classes=2, balanced=balanced)
        assert predict(x[:1])[0, 1] == pytest.approx(share, abs=0.02)


def test_a_class_absent_from_training_gets_no_votes():
    x, y = table(60, 2)
    _, predict = fitted(x, y + 1, [10, SQRT, 1], n_classes=3, balanced=True)
    assert (predict(x)[:, 0] == 0).all()
    np.testing.assert_allclose(predict(x).sum(axis=1), 1)


@pytest.mark.parametrize(
    ("asked", "size", "expected"),
    [(SQRT, 15, 3), (THIRD, 198, 66), (THIRD, 2, 1), (ALL, 7, 7), (0.29, 100, 29), (9, 4, 4)],
)
def test_max_features_becomes_a_count(asked, size, expected):
    effective = FOREST.effective(np.array([[100, asked, 5]]), np.array([size]), 50)
    assert effective.tolist() == [[100, expected, 5]]


STUMP = {
    "nodes": np.array([3]),
    "descriptor": np.array([1, -1, -1]),
    "threshold": np.array([0.0]),
    "leaves": np.array([[-1.0], [1.0]]),
    "target_scale": np.array([10.0, 2.0]),
}


def test_the_stored_form_predicts_any_number_of_rows():
    x = np.random.default_rng(0).normal(size=(1300, 2))
    predict = FOREST.predictor(STUMP, 0)
    np.testing.assert_array_equal(predict(x)[:, 0], np.where(x[:, 1] > 0, 12, 8))
    assert predict(x[:0]).shape == (0, 1)
    with pytest.raises(ValueError, match="uses 2 descriptors"):
        predict(x[:, :1])


@pytest.mark.parametrize(
    ("name", "array", "fault"),
    [
        ("descriptor", [-1, 1, -1], "cycle"),
        ("descriptor", [1, -1, -2], "unknown"),
        ("descriptor", [2**32, -1, -1], "unknown"),
        ("descriptor", [1.0, -1.0, -1.0], "malformed"),
        ("nodes", [5], "miscounted"),
        ("nodes", [2, 1], "lacks its children"),
        ("nodes", [4, -1], "empty"),
        ("threshold", [0.0, 1.0], "thresholds"),
        ("threshold", [np.nan], "not finite"),
        ("leaves", [[1.0]], "leaves"),
        ("target_scale", None, "missing"),
    ],
)
def test_a_damaged_forest_is_refused(name, array, fault):
    arrays = {key: value for key, value in STUMP.items() if key != name}
    if array is not None:
        arrays[name] = np.array(array)
    with pytest.raises(ValueError, match=fault):
        FOREST.predictor(arrays, 0)


def test_importing_the_models_leaves_numba_alone():
    code = "import sys, waac_cli.models.forest, waac_cli.models.knn; print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize("name", ["wine", "breast_cancer", "biodegradation", "dermatology"])
def test_out_of_bag_probabilities_are_as_good_as_scikit_learns(real_data, name):
    frame = pd.read_csv(real_data / "benchmarks" / f"{name}.csv", na_values="?").dropna()
    y, classes = pd.factorize(frame.pop("class"))
    x, truth = frame.to_numpy(float), np.eye(len(classes))[y]
    ours = fitted(x, y, [200, SQRT, 1], n_classes=len(classes))[0].out_of_bag
    peer = RandomForestClassifier(200, oob_score=True, random_state=0).fit(x, y)
    brier = np.square(peer.oob_decision_function_ - truth).mean()
    assert np.square(ours - truth).mean() == pytest.approx(brier, rel=0.1)


def test_melting_points_are_predicted_as_well_as_by_scikit_learn(real_data):
    train, external = (
        pd.read_csv(real_data / "karthikeyan" / f"{name}.csv").select_dtypes("number")
        for name in ("internaltraining", "externaltest")
    )
    y, observed = train.pop("mp").to_numpy(), external.pop("mp").to_numpy()
    x, unseen = train.to_numpy()[:, ::5], external.to_numpy()[:, ::5]
    fit, predict = fitted(x, y, [100, THIRD, 5])
    peer = RandomForestRegressor(max_features=1 / 3, min_samples_split=6, random_state=0).fit(x, y)
    ours, theirs = (
        np.sqrt(np.mean((predicted - observed) ** 2))
        for predicted in (predict(unseen)[:, 0], peer.predict(unseen))
    )
    assert ours == pytest.approx(theirs, rel=0.01)
    assert np.corrcoef(fit.importance, peer.feature_importances_)[0, 1] > 0.95
    assert sum(array.nbytes for array in fit.arrays.values()) < 500_000
