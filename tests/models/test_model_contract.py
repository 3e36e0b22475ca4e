"""What the engine relies on, for every model."""

import numpy as np
import pytest

from tests.samples import arrays, folded
from waac_cli.models import MODELS
from waac_cli.models.folds import make_folds

pytestmark = [
    pytest.mark.parametrize("name", MODELS),
    pytest.mark.parametrize("classes", [0, 2, 3]),
]


def middle_values(model, classes, sizes, n_rows):
    axes = model.axes(model.default_grid(False, classes > 0), 4, n_rows)
    values = np.tile([axis[len(axis) // 2] for axis in axes], (len(sizes), 1))
    return model.effective(values.astype(float), np.array(sizes), n_rows)


def test_the_model_that_is_scored_is_the_model_that_is_delivered(name, classes):
    model, (x, y) = MODELS[name], arrays(80, 6, classes)
    x[3, 1] = x[70, 2] = np.nan
    held_out, values = np.arange(80) < 20, middle_values(model, classes, [6], 60)
    options = {"n_classes": classes, "balanced": True, "clip": 2.5, "seed": 4}
    scorer = model.prepare(make_folds(x, y, np.where(held_out, 0, -1), **options), 2**30)
    whole = make_folds(x[~held_out], y[~held_out], **options)
    predict = model.predictor(model.fit(whole, values[0], 2**30).arrays, classes)
    np.testing.assert_allclose(
        predict(whole.scaling(0).apply(x[held_out])),
        scorer.outputs(np.ones((1, 6), bool), values)[0],
        atol=1e-4,
    )


def test_outputs_depend_on_neither_the_batch_nor_the_memory(name, classes):
    model, folds = MODELS[name], folded(*arrays(80, 9, classes), n_classes=classes)
    subsets = np.random.default_rng(1).random((5, 9)) < 0.6
    values = middle_values(model, classes, subsets.sum(axis=1), 50)
    together = model.prepare(folds, 2**30).outputs(subsets, values)
    for k in range(5):
        alone = model.prepare(folds, 0).outputs(subsets[k : k + 1], values[k : k + 1])
        np.testing.assert_array_equal(alone[0], together[k])


def test_a_validation_row_teaches_its_fold_nothing(name, classes):
    model, (x, y) = MODELS[name], arrays(60, 5, classes)
    x[4, 0] = np.nan
    subsets, values = np.ones((1, 5), bool), middle_values(model, classes, [5], 40)
    before = model.prepare(folded(x, y, n_classes=classes), 0).outputs(subsets, values)
    x[0], y[0] = 1e4, 1 - min(y[0], 1)
    after = model.prepare(folded(x, y, n_classes=classes), 0).outputs(subsets, values)
    np.testing.assert_array_equal(after[0, 1:20], before[0, 1:20])


def test_constant_and_absurd_columns_give_finite_outputs(name, classes):
    model, (x, y) = MODELS[name], arrays(45, 4, classes)
    x[:, 1], x[:, 2], x[7, 2], x[5, 3] = 0.1, 0, 1, 1e45
    subsets = np.vstack([np.eye(4, dtype=bool), np.ones(4, bool)])
    values = middle_values(model, classes, subsets.sum(axis=1), 30)
    assert np.isfinite(
        model.prepare(folded(x, y, n_classes=classes), 0).outputs(subsets, values)
    ).all()
