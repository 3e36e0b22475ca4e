import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVC, SVR

from tests.samples import arrays, folded, standardised_folds
from waac_cli.errors import InputError
from waac_cli.models.folds import make_folds
from waac_cli.models.svm import Svm

costs = st.sampled_from([0.1, 1.0, 5.0, 31.0])
gamma_scales = st.sampled_from([0.25, 1.0, 3.0])


def outputs(folds, values, spare_bytes=2**30):
    everything = np.ones((1, len(folds.columns)), bool)
    return Svm().prepare(folds, spare_bytes).outputs(everything, np.array([values], float))[0]


def regression_oracle(folds, cost, epsilon, gamma_scale):
    parts = []
    for z, y, new in standardised_folds(folds, slice(None)):
        oracle = SVR(C=cost, epsilon=epsilon, gamma=gamma_scale / z.shape[1], tol=1e-6)
        spread = y.std(ddof=1)
        parts.append(oracle.fit(z, (y - y.mean()) / spread).predict(new) * spread + y.mean())
    return np.concatenate(parts)


@given(
    st.integers(0, 999), st.integers(12, 200), st.integers(2, 40), costs,
    st.sampled_from([0.0, 0.21, 1.61, 9.0]), gamma_scales,
)  # fmt: skip
def test_regression_equals_scikit_learn(seed, rows, width, cost, epsilon, gamma_scale):
    x, y = arrays(rows, width, seed=seed)
    x[seed % rows, 0] = np.nan
    folds = folded(x, y, clip=3)
    expected = regression_oracle(folds, cost, epsilon, gamma_scale)
    found = outputs(folds, [cost, epsilon, gamma_scale])[:, 0]
    np.testing.assert_allclose(found, expected, atol=0.02 * y.std())
    assert np.abs(found - expected).mean() < 0.003 * y.std()


@given(st.integers(0, 999), st.integers(2, 6), costs, gamma_scales, st.booleans())
def test_classification_equals_scikit_learn(seed, classes, cost, gamma_scale, balanced):
    x, y = arrays(150, 6, classes + 1, seed, noise=1)
    y = np.minimum(y, classes - 1)
    folds = folded(x, y, n_classes=classes, balanced=balanced)
    oracle = SVC(C=cost, gamma=gamma_scale / 6, class_weight="balanced" if balanced else None)
    parts = list(standardised_folds(folds, slice(None)))
    found = outputs(folds, [cost, 0, gamma_scale])
    expected = np.concatenate([oracle.fit(z, t).predict(new) for z, t, new in parts])
    assert (found.argmax(axis=1) == expected).mean() >= 0.98
    if classes == 2:
        margins = np.concatenate([oracle.fit(z, t).decision_function(new) for z, t, new in parts])
        np.testing.assert_allclose(found[:, 1], margins, atol=0.02)


def test_a_small_row_cache_changes_nothing():
    folds = folded(*arrays(700, 8))
    np.testing.assert_array_equal(outputs(folds, [8, 0.05, 1], 0), outputs(folds, [8, 0.05, 1]))


def test_repeated_points_with_other_targets_converge():
    x, y = arrays(60, 2)
    folds = folded(np.round(x / x.std(axis=0)), y)
    np.testing.assert_allclose(
        outputs(folds, [5, 0.1, 1])[:, 0], regression_oracle(folds, 5, 0.1, 1), atol=0.02
    )


def test_a_fit_that_does_not_converge_is_never_delivered():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(300, 2)), rng.normal(size=300)
    assert np.isnan(outputs(folded(x, y), [1e6, 0.01, 1])).all()
    with pytest.raises(InputError, match="did not converge"):
        Svm().fit(make_folds(x, y), np.array([1e6, 0.01, 1]), 2**30)


def test_a_class_that_a_fold_lacks_is_never_predicted_there():
    x, y = arrays(60, 4, 2)
    y[0] = 2
    folds = folded(x, y, n_classes=3)
    assert (outputs(folds, [1, 0, 1])[: folds.bounds[1]].argmax(axis=1) < 2).all()
