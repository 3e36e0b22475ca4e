import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import LinearRegression

from tests.samples import arrays, folded, standardised_folds
from waac_cli.models.folds import make_folds
from waac_cli.models.pls import Pls, auto_components, paper_components


def outputs(folds, subset, components):
    return Pls().prepare(folds, 0).outputs(subset[None], np.array([[float(components)]]))[0]


@given(st.integers(0, 999), st.integers(15, 120), st.integers(1, 90), st.sampled_from([2, np.inf]))
def test_regression_equals_scikit_learn(seed, rows, width, clip):
    rng = np.random.default_rng(seed)
    x, y = arrays(rows, width, seed=seed)
    x[rng.random(x.shape) < 0.02] = np.nan
    folds, subset = folded(x, y, clip=clip), rng.random(width) < 0.7
    subset[0] = True
    components = int(rng.integers(1, min(subset.sum(), rows // 2) + 1))
    expected = np.concatenate(
        [
            PLSRegression(components, scale=False).fit(z, target).predict(new).ravel()
            for z, target, new in standardised_folds(folds, subset)
        ]
    )
    np.testing.assert_allclose(outputs(folds, subset, components)[:, 0], expected, atol=1e-6)
    errors = Pls().prepare(folds, 0).squared_errors(subset[None], np.array([[float(components)]]))
    assert errors[0] == pytest.approx(np.square(expected - folds.validated_target).sum())


@given(st.integers(0, 999), st.integers(2, 5), st.integers(1, 6))
def test_discriminant_analysis_equals_scikit_learn(seed, classes, components):
    x, y = arrays(100, 10, classes, seed)
    folds, subset = folded(x, y, n_classes=classes), np.ones(10, bool)
    oracle = PLSRegression(components, scale=False, tol=1e-22, max_iter=100_000)
    expected = [
        oracle.fit(z, np.eye(classes)[target.astype(int)]).predict(new)
        for z, target, new in standardised_folds(folds, subset)
    ]
    np.testing.assert_allclose(outputs(folds, subset, components), np.vstack(expected), atol=1e-5)


def test_class_weights_give_weighted_least_squares_at_full_rank():
    x, y = arrays(120, 5)
    y = (y > 2).astype(float)
    folds, subset = folded(x, y, n_classes=2, balanced=True), np.ones(5, bool)
    expected = [
        LinearRegression().fit(z, t, 1 / np.bincount(t.astype(int))[t.astype(int)]).predict(new)
        for z, t, new in standardised_folds(folds, subset)
    ]
    np.testing.assert_allclose(outputs(folds, subset, 5)[:, 1], np.concatenate(expected), atol=1e-8)


def test_components_stop_at_the_rank():
    x, y = arrays(50, 4)
    x = np.column_stack([x, x[:, 0] + x[:, 1], 3 * x[:, 2]])
    folds = make_folds(x, y)
    fit = Pls().fit(folds, np.array([6.0]), 0)
    assert fit.values[0] == 4
    predicted = Pls().predictor(fit.arrays, 0)(folds.scaling(0).apply(x))[:, 0]
    np.testing.assert_allclose(predicted, LinearRegression().fit(x, y).predict(x), atol=1e-7)


def test_the_papers_grid_follows_the_pool():
    assert paper_components(203) == list(range(1, 192, 10))
    assert paper_components(59) == list(range(1, 59, 3))
    assert paper_components(58)[-1] == 39
    assert paper_components(7) == [1, 2, 3, 4, 5, 6, 7]


def test_the_auto_grid_is_dense_at_the_low_end_and_capped_by_the_rows():
    assert auto_components(400, 25) == [1, 2, 3, 4, 5]
    assert auto_components(2, 1000) == [1, 2]
