import numpy as np
import pytest

from waac_cli.validation.verdict import verdict


def share_called_predictive(task, n, signal, trials):
    rng = np.random.default_rng(n)
    called = 0
    for seed in range(trials):
        observed = rng.normal(size=n)
        guess = signal * observed + np.sqrt(1 - signal**2) * rng.normal(size=n)
        if task == "regression":
            outputs = max(signal, 0.5) * guess[:, None]
        else:
            observed, outputs = (observed > 0).astype(float), np.column_stack([-guess, guess])
        called += verdict(observed, outputs, task, observed, "rows", seed)["predictive"] is True
    return called / trials


@pytest.mark.parametrize("n", [12, 60])
@pytest.mark.parametrize("task", ["regression", "classification"])
def test_noise_is_almost_never_predictive(task, n):
    assert share_called_predictive(task, n, signal=0, trials=1000) < 0.01


@pytest.mark.parametrize(("task", "signal"), [("regression", 0.8), ("classification", 0.92)])
def test_a_useful_model_is_accepted_at_thirty_rows(task, signal):
    assert share_called_predictive(task, 30, signal, trials=100) > 0.85


def test_a_perfect_model_on_nine_rows_is_too_few():
    y = np.arange(9.0)
    found = verdict(y, y[:, None], "regression", y, "external compounds", 1)
    assert found["predictive"] is None
    assert found["text"].startswith("Too few rows to tell: a verdict needs 10 external compounds")


def test_one_recognised_member_of_a_rare_class_is_too_few():
    codes = np.array([1] + [0] * 39)
    found = verdict(codes, np.eye(2)[codes], "classification", codes, "rows", 1)
    assert found["predictive"] is None
    assert "could be luck" in found["text"]


def test_correlated_but_far_off_predictions_are_not_predictive():
    y = np.arange(50.0)
    found = verdict(y, y[:, None] + 100, "regression", y, "rows", 1)
    assert found["predictive"] is False
    assert "RMSE 100.0, against 14.43 for the training mean" in found["text"]
