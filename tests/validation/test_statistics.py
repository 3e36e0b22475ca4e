import json

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as sk

from waac_cli.validation.bootstrap import bootstrap_intervals
from waac_cli.validation.classification import classification_statistics
from waac_cli.validation.regression import outliers, regression_statistics
from waac_cli.validation.verdict import verdict

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture
def measured():
    rng = np.random.default_rng(0)
    observed = rng.normal(10, 3, size=200)
    return observed, 2 + 0.8 * observed + rng.normal(size=200)


@pytest.fixture
def classified():
    rng = np.random.default_rng(0)
    observed = rng.integers(3, size=200)
    return observed, np.eye(3)[observed] + rng.normal(size=(200, 3)).round(1)


def test_regression_statistics_match_scipy(measured):
    y, predicted = measured
    found = regression_statistics(y, predicted, range(200), y, q2=0.8)
    line = stats.linregress(y, predicted - y)
    r = stats.pearsonr(y, predicted).statistic
    k = np.linalg.lstsq(predicted[:, None], y)[0][0]
    k_prime = np.linalg.lstsq(y[:, None], predicted)[0][0]
    r0_2 = np.array([sk.r2_score(y, k * predicted), sk.r2_score(predicted, k_prime * y)])
    rm2 = r**2 * (1 - np.sqrt(abs(r**2 - r0_2)))
    bias = predicted.mean() - y.mean()
    expected = {
        "rmse": sk.root_mean_squared_error(y, predicted),
        "bias": bias,
        "residual_slope": line.slope,
        "residual_slope_se": line.stderr,
        "residual_intercept": line.intercept,
        "predicted_sd": predicted.std(ddof=1),
        "observed_sd": y.std(ddof=1),
        "ccc": 2 * r * y.std() * predicted.std() / (y.var() + predicted.var() + bias**2),
        "k": k,
        "k_prime": k_prime,
        "r0_2": r0_2[0],
        "r0_2_prime": r0_2[1],
        "rm2_mean": rm2.mean(),
        "rm2_delta": np.ptp(rm2),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_the_three_external_q2():
    found = regression_statistics([2, 4], [2, 3], ["a", "b"], [0, 2, 4])
    assert [found[f"q2_f{n}"] for n in (1, 2, 3)] == pytest.approx([0.75, 0.5, 0.8125])
    assert found["bias"] == -0.5


@pytest.mark.parametrize(
    ("scale", "q2", "failed", "passed"),
    [(1, 0.8, [], True), (1, None, [], None), (1, 0.4, ["q2"], False), (2, None, ["k"], False)],
)
def test_golbraikh_tropsha(measured, scale, q2, failed, passed):
    y, predicted = measured
    criteria = regression_statistics(y, scale * predicted, range(200), y, q2)["golbraikh_tropsha"]
    assert criteria.pop("passed") is passed
    assert [name for name, met in criteria.items() if met is False] == failed


def test_outliers_are_measured_from_the_mean_residual(measured):
    y, predicted = measured
    predicted[7] -= 10
    assert regression_statistics(y, predicted + 50, range(200))["outliers"] == ["7"]
    assert not outliers(np.full(30, 0.1)).any()


def test_classification_statistics_match_scikit_learn(classified):
    observed, outputs = classified
    found = classification_statistics(observed, outputs, ["a", "b", "c"])
    called = outputs.argmax(axis=1)
    assert found["confusion_matrix"] == sk.confusion_matrix(observed, called).tolist()
    assert found["mcc"] == pytest.approx(sk.matthews_corrcoef(observed, called))
    assert found["per_class"]["b"] == pytest.approx(
        {
            "n": (observed == 1).sum(),
            "sensitivity": sk.recall_score(observed == 1, called == 1),
            "specificity": sk.recall_score(observed != 1, called != 1),
        }
    )


@pytest.mark.parametrize("n", [0, 1, 2, 30])
def test_few_or_constant_rows_give_plain_json(n):
    y, outputs = np.full(n, 0.1), np.full((n, 1), 0.3)
    codes, votes = np.zeros(n), np.full((n, 2), 0.5)
    results = [
        regression_statistics(y, outputs[:, 0], range(n), y),
        classification_statistics(codes, votes, np.array([0, 1])),
        bootstrap_intervals(y, outputs, "regression", 1),
        bootstrap_intervals(codes, votes, "classification", 1),
        verdict(y, outputs, "regression", y, "rows", 1),
        verdict(codes, votes, "classification", codes, "rows", 1),
    ]
    assert json.loads(json.dumps(results, allow_nan=False)) == results
    undefined = ["r2", "roc_auc", "residual_slope", "roc_auc", "predictive", "predictive"]
    assert [result[name] for result, name in zip(results, undefined, strict=True)] == [None] * 6
    assert results[0]["q2_f1"] is None


def test_regression_intervals_match_scipy(measured):
    y, predicted = measured
    found = bootstrap_intervals(y, predicted[:, None], "regression", 1)
    expected = stats.bootstrap((predicted - y,), np.mean, method="percentile", random_state=1)
    assert found["bias"] == pytest.approx(list(expected.confidence_interval), abs=0.03)
    point = regression_statistics(y, predicted, range(200))
    assert all(low < point[name] < high for name, (low, high) in found.items())
    assert found == bootstrap_intervals(y, predicted[:, None], "regression", 1)


def test_classification_intervals_are_centred_and_of_binomial_width(classified):
    found = bootstrap_intervals(*classified, "classification", 1)
    point = classification_statistics(*classified, "abc")
    assert {name: np.mean(ends) for name, ends in found.items()} == pytest.approx(
        {name: point[name] for name in found}, abs=0.01
    )
    error = np.sqrt(point["accuracy"] * (1 - point["accuracy"]) / 200)
    assert np.ptp(found["accuracy"]) == pytest.approx(2 * 1.96 * error, rel=0.15)
