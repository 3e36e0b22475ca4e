"""The statistics of a regression model. A residual is predicted minus observed."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from waac_cli.validation.metrics import METRICS, centred, ratio, sum_of_squares
from waac_cli.validation.plain import number

OUTLIER_DEVIATIONS = 4


@np.errstate(all="ignore")
def regression_statistics(
    observed: np.ndarray,
    predicted: np.ndarray,
    ids: Sequence[str] | np.ndarray,
    training_observed: np.ndarray | None = None,
    q2: float | None = None,
) -> dict[str, Any]:
    """Plain JSON, with None for what is undefined.

    `training_observed` adds the statistics for external rows. `q2`, the cross-validated R² of the
    training rows, serves the first Golbraikh-Tropsha criterion.
    """
    observed, predicted = np.asarray(observed, float), np.asarray(predicted, float)
    residuals = predicted - observed
    slope = residual_slope(observed, residuals)
    about_line = centred(residuals) - slope * centred(observed)
    values = {
        name: metric.score_one(observed, predicted[:, None])
        for name, metric in METRICS.items()
        if metric.task == "regression"
    } | {
        "bias": _mean(residuals),
        "residual_slope": slope,
        "residual_slope_se": np.sqrt(
            ratio(_variance(about_line, fitted=2), sum_of_squares(centred(observed)))
        ),
        "residual_intercept": _mean(residuals) - slope * _mean(observed),
        "predicted_mean": _mean(predicted),
        "predicted_sd": np.sqrt(_variance(predicted)),
        "observed_mean": _mean(observed),
        "observed_sd": np.sqrt(_variance(observed)),
    }
    statistics: dict[str, Any] = {"n": len(observed), **_plain(values)}
    statistics["outliers"] = [str(name) for name in np.asarray(ids)[outliers(residuals)]]
    if training_observed is not None:
        external = _external(observed, predicted, np.asarray(training_observed, float))
        statistics |= _plain(external)
        statistics["golbraikh_tropsha"] = _golbraikh_tropsha(external, q2)
    return statistics


@np.errstate(all="ignore")
def outliers(residuals: np.ndarray) -> np.ndarray:
    """Which residuals lie more than four standard deviations from their mean."""
    residuals = np.asarray(residuals, float)
    return np.abs(centred(residuals)) > OUTLIER_DEVIATIONS * np.sqrt(_variance(residuals))


def residual_slope(observed: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """The least-squares slope of residual against observed value, along the last axis."""
    return _slope_through_origin(centred(observed), centred(residuals))


def _external(observed: np.ndarray, predicted: np.ndarray, training: np.ndarray) -> dict[str, Any]:
    n, press = len(observed), sum_of_squares(predicted - observed)
    observed_sst = sum_of_squares(centred(observed))
    predicted_sst = sum_of_squares(centred(predicted))
    products = centred(observed) @ centred(predicted)
    pearson_r2 = ratio(products**2, observed_sst * predicted_sst)
    k = _slope_through_origin(predicted, observed)
    k_prime = _slope_through_origin(observed, predicted)
    r0_2 = METRICS["r2"].score_one(observed, k * predicted[:, None])
    r0_2_prime = METRICS["r2"].score_one(predicted, k_prime * observed[:, None])
    rm2, rm2_prime = (pearson_r2 * (1 - np.sqrt(abs(pearson_r2 - r))) for r in (r0_2, r0_2_prime))
    offset = _mean(predicted - observed)
    return {
        "q2_f1": 1 - ratio(press, sum_of_squares(observed - _mean(training))),
        "q2_f2": METRICS["r2"].score_one(observed, predicted[:, None]),
        "q2_f3": 1 - ratio(ratio(press, n), _variance(training, fitted=0)),
        "ccc": ratio(2 * products, observed_sst + predicted_sst + n * offset**2),
        "pearson_r2": pearson_r2,
        "k": k,
        "k_prime": k_prime,
        "r0_2": r0_2,
        "r0_2_prime": r0_2_prime,
        "rm2_mean": (rm2 + rm2_prime) / 2,
        "rm2_delta": abs(rm2 - rm2_prime),
    }


def _golbraikh_tropsha(external: dict[str, Any], q2: float | None) -> dict[str, bool | None]:
    r2, r0_2, r0_2_prime = external["pearson_r2"], external["r0_2"], external["r0_2_prime"]
    q2 = np.nan if q2 is None else q2
    shortfall = ratio(r2 - np.fmax(r0_2, r0_2_prime), r2)
    slopes = np.array([external["k"], external["k_prime"]])
    difference = abs(r0_2 - r0_2_prime)
    criteria = {
        "q2": _judged(q2, q2 > 0.5),
        "r2": _judged(r2, r2 > 0.6),
        "r0_2": _judged(shortfall, shortfall < 0.1),
        "k": _judged(np.fmax(*slopes), ((slopes >= 0.85) & (slopes <= 1.15)).any()),
        "r0_2_difference": _judged(difference, difference < 0.3),
    }
    met = criteria.values()
    return criteria | {"passed": False if False in met else None if None in met else True}


def _judged(value: np.ndarray | float, met: np.bool_ | np.ndarray | bool) -> bool | None:
    return bool(met) if np.isfinite(value) else None


def _slope_through_origin(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return ratio((x * y).sum(axis=-1), sum_of_squares(x))


def _mean(values: np.ndarray) -> np.ndarray:
    """Exact for constant values, so that no statistic divides by a rounding error."""
    return values[0] + (values - values[0]).mean() if len(values) else np.array(np.nan)


def _variance(values: np.ndarray, fitted: int = 1) -> np.ndarray:
    """`fitted` is the number of degrees of freedom already spent."""
    return ratio(sum_of_squares(centred(values)), max(len(values) - fitted, 0))


def _plain(values: dict[str, Any]) -> dict[str, float | None]:
    return {name: number(value) for name, value in values.items()}
