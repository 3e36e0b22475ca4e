import numpy as np
import pytest
from sklearn import metrics as sk

from waac_cli.validation.metrics import METRICS

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ORACLES = {
    "rmse": lambda y, out: sk.root_mean_squared_error(y, out[:, 0]),
    "mae": lambda y, out: sk.mean_absolute_error(y, out[:, 0]),
    "r2": lambda y, out: sk.r2_score(y, out[:, 0]),
    "accuracy": lambda y, out: sk.accuracy_score(y, out.argmax(1)),
    "balanced_accuracy": lambda y, out: sk.balanced_accuracy_score(y, out.argmax(1)),
    "mcc": lambda y, out: sk.matthews_corrcoef(y, out.argmax(1)),
    "roc_auc": lambda y, out: sk.roc_auc_score(np.eye(out.shape[1])[y.astype(int)], out),
}


def batch(name, rows=150, classes=3):
    rng = np.random.default_rng(0)
    if METRICS[name].task == "regression":
        observed = rng.normal(size=rows)
        return observed, observed[:, None] + rng.normal(size=(5, rows, 1))
    observed = rng.integers(classes, size=rows)
    outputs = np.eye(classes)[observed] + rng.normal(size=(5, rows, classes))
    return observed.astype(float), outputs.round(1)  # rounding makes ties


@pytest.mark.parametrize("classes", [2, 9])
@pytest.mark.parametrize("name", METRICS)
def test_scores_match_scikit_learn(name, classes):
    observed, outputs = batch(name, classes=classes)
    expected = [ORACLES[name](observed, one) for one in outputs]
    assert METRICS[name].score(observed, outputs) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("rows", [7, 9001])
@pytest.mark.parametrize("name", METRICS)
def test_a_score_does_not_depend_on_its_batch_or_memory_order(name, rows):
    observed, outputs = batch(name, rows, classes=9)
    alone = [METRICS[name].score_one(observed, one) for one in outputs]
    assert METRICS[name].score(observed, outputs).tolist() == alone
    assert METRICS[name].score(observed, np.asfortranarray(outputs)).tolist() == alone


@pytest.mark.parametrize("name", METRICS)
def test_a_failed_candidate_has_infinite_loss_and_no_fitness(name):
    metric = METRICS[name]
    observed, outputs = batch(name)
    outputs[1, 3, 0] = np.nan
    losses = metric.loss(metric.penalised(metric.score(observed, outputs), np.full(5, 4), 0.01))
    assert np.isinf(losses).tolist() == [False, True, False, False, False]
    fitness = metric.fitness(losses, observed)
    assert fitness[1] == 0
    assert fitness.argmax() == losses.argmin()
    assert fitness.max() <= 1


@pytest.mark.parametrize("name", ["rmse", "r2"])
def test_squared_errors_give_the_same_score(name):
    observed, outputs = batch(name)
    sse = ((outputs[..., 0] - observed) ** 2).sum(axis=1)
    scores = METRICS[name].score(observed, outputs)
    assert METRICS[name].from_squared_errors(sse, observed) == pytest.approx(scores)


@pytest.mark.parametrize(
    ("name", "score", "expected"),
    [("rmse", 2.0, 2.2), ("accuracy", 0.88, 0.8), ("r2", -1.0, -1.2), ("mcc", 0.5, 0.45)],
)
def test_the_size_penalty(name, score, expected):
    scores, sizes = np.array([score]), np.array([10])
    assert METRICS[name].penalised(scores, sizes, 0.01) == pytest.approx([expected])
    assert METRICS[name].penalised(scores, sizes, 0)[0] == score


@pytest.mark.parametrize("name", ["rmse", "mae", "r2"])
def test_predicting_the_mean_has_half_the_fitness(name):
    metric, observed = METRICS[name], np.array([1.0, 2.0, 6.0])
    losses = metric.loss(metric.score(observed, np.full((1, 3, 1), 3.0)))
    assert metric.fitness(losses, observed) == pytest.approx([0.5])


def test_a_class_without_rows_is_left_out_of_the_means():
    observed, outputs = np.array([0, 0, 2]), np.eye(3)[[0, 1, 2]]
    assert METRICS["balanced_accuracy"].score_one(observed, outputs) == 0.75
    assert METRICS["roc_auc"].score_one(observed, outputs) == 0.875
