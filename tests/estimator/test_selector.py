import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.exceptions import FitFailedWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, Ridge, RidgeClassifier
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.tree import ExtraTreeRegressor

from waac_cli import InputError, WAACRegressor, WAACSelector
from waac_cli.estimator.scoring import OpenMetric
from waac_cli.search import STRATEGIES

SMALL = {"ants": 6, "iterations": 4, "repeats": 1, "validation": "holdout", "n_jobs": 1}


@pytest.fixture(scope="module")
def few(X):
    return X[["d0", "d1", "d2", "d4"]]


def test_selects_what_the_regressor_does(X, table, quick):
    selector = WAACSelector(**quick).fit(X, table["value"])
    regressor = WAACRegressor(**quick).fit(X, table["value"])
    assert selector.repeats_ == regressor.repeats_
    assert list(selector.get_feature_names_out()) == regressor.descriptors_


@pytest.mark.parametrize("method", STRATEGIES)
def test_every_strategy_takes_an_estimator_and_a_scorer(method, few, table):
    selector = WAACSelector(
        Ridge(), grid={"alpha": [1e4, 0.1]}, scoring="neg_mean_squared_error", method=method,
        **SMALL | {"ants": 20},
    ).fit(few, table["value"])  # fmt: skip
    assert {"d1", "d4"} <= set(selector.descriptors_)
    assert selector.parameters_ == {"alpha": 0.1}


@pytest.mark.parametrize("as_list", [False, True])
def test_a_grid_of_pipeline_steps_with_gaps(as_list, X, table):
    steps = [Ridge(1e4), LinearRegression()]
    grid = {"ridge": steps, "simpleimputer__strategy": ["median"]}
    pipeline = make_pipeline(SimpleImputer(), Ridge())
    selector = WAACSelector(pipeline, grid=[grid] if as_list else grid, method="none", **SMALL)
    selector.fit(X, table["value"])
    assert selector.parameters_["ridge"] is steps[1]
    assert not hasattr(steps[1], "coef_")
    assert selector.estimator_.score(selector.transform(X), table["value"]) > 0.95


def test_the_objective_is_that_of_cross_val_score(few, table):
    x, y, scoring = few[:15], table["value"][:15], "neg_mean_absolute_error"
    selector = WAACSelector(Ridge(), scoring=scoring, method="none", validation="loo").fit(x, y)
    expected = cross_val_score(Ridge(), x, y, scoring=scoring, cv=LeaveOneOut()).mean()
    assert selector.objective_ == pytest.approx(expected)


@pytest.mark.parametrize(
    ("learner", "metric", "scoring"),
    [
        ({"model": "svm"}, "balanced_accuracy", "balanced_accuracy"),
        ({"model": "knn"}, "roc_auc", "roc_auc_ovr"),
        ({"estimator": GaussianNB()}, "roc_auc", "roc_auc_ovr"),
        ({"estimator": RidgeClassifier()}, "mcc", "matthews_corrcoef"),
    ],
)
def test_a_scorer_agrees_with_its_metric(learner, metric, scoring, few, table):
    options = SMALL | learner | {"iterations": 1}
    by_metric = WAACSelector(metric=metric, **options).fit(few, table["kind"])
    by_scorer = WAACSelector(scoring=scoring, **options).fit(few, table["kind"])
    assert by_scorer.objective_ == pytest.approx(by_metric.objective_)


@pytest.mark.parametrize("learner", [{"model": "svm"}, {"estimator": RidgeClassifier()}])
@pytest.mark.parametrize("score", [{"scoring": "roc_auc"}, {"metric": "roc_auc"}])
def test_margins_point_to_the_right_class(learner, score, few, table):
    y = np.where(table["value"] > 0, "active", "Inactive")
    assert WAACSelector(**SMALL | learner | score).fit(few, y).objective_ > 0.9


def test_probabilities_of_a_model_with_margins(few, table):
    selector = WAACSelector(model="svm", scoring="neg_log_loss", **SMALL).fit(few, table["kind"])
    assert -0.6 < selector.objective_ < 0


@pytest.mark.parametrize(("scale", "shift"), [(1e-30, 0), (1e30, 0), (1, 1e3)])
def test_scores_of_any_size(scale, shift, few, table):
    def scoring(estimator, x, y):
        return shift - scale * np.abs(estimator.predict(x) - y).mean()

    selector = WAACSelector(model="pls", scoring=scoring, max_descriptors=2, method="sffs", **SMALL)
    assert selector.fit(few, table["value"]).descriptors_ == ["d1", "d4"]


def test_losses_keep_the_order_of_scores():
    metric = OpenMetric("regression", "signed", np.subtract)
    scores = np.array([np.inf, 1e300, 2, 1e-300, 0, -1e-300, -2, -2.000001, -1e300, np.nan])
    losses = metric.loss(scores)
    assert losses[0] >= 0
    assert (np.diff(losses) > 0).all()
    assert metric.penalised(np.array([-1.0, 1.0]), np.array([2, 2]), 0.5).tolist() == [-2, 0.5]


def test_a_scorer_may_look_inside_the_estimator(few, table):
    def scoring(estimator, x, y):
        return estimator.score(x, y) - 0.05 * len(estimator.coef_)

    selector = WAACSelector(Ridge(), scoring=scoring, method="modified_aco", **SMALL)
    assert selector.fit(few, table["value"]).descriptors_ == ["d1", "d4"]


def test_a_random_estimator_repeats_on_any_number_of_threads(few, table):
    one, two = (
        WAACSelector(ExtraTreeRegressor(), **SMALL | {"repeats": 2, "n_jobs": jobs})
        for jobs in (1, 2)
    )
    assert one.fit(few, table["value"]).repeats_ == two.fit(few, table["value"]).repeats_


def test_failing_candidates_are_passed_over(few, table):
    selector = WAACSelector(PLSRegression(), grid={"n_components": [2, 9]}, method="none", **SMALL)
    with pytest.warns(FitFailedWarning, match="n_components"):
        assert selector.fit(few, table["value"]).parameters_ == {"n_components": 2}


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"estimator": Ridge(), "model": "pls"}, "only one"),
        ({"scoring": "r2", "metric": "r2"}, "only one"),
        ({"estimator": "pls"}, "model="),
        ({"estimator": Ridge(), "grid": {"alfa": [1]}}, "alfa"),
        ({"estimator": Ridge(), "grid": {"alpha": []}}, "no values"),
        ({"estimator": Ridge(-1)}, "No candidate got a score.*alpha"),
        ({"scoring": lambda estimator, x, y: np.nan}, "only NaN"),
        ({"scoring": lambda estimator, x, y: estimator.predict(x + 1)}, "only for predictions"),
    ],
)
def test_wrong_parameters_are_named(parameters, message, few, table):
    with pytest.raises(ValueError, match=message) as caught:
        WAACSelector(**SMALL | parameters).fit(few, table["value"])
    assert isinstance(caught.value, InputError) or message == "alfa"
