import math
import pickle

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from waac_cli import InputError, WAACClassifier, WAACRegressor
from waac_cli.engine.problem import Problem
from waac_cli.models import MODELS
from waac_cli.search import STRATEGIES


@pytest.fixture(scope="module")
def regressor(X, table, quick):
    return WAACRegressor(model="pls", **quick).fit(X, table["value"])


@pytest.mark.parametrize("method", STRATEGIES)
def test_every_strategy_finds_the_signal(method, X, table, quick):
    model = WAACRegressor(model="pls", method=method, **quick).fit(X, table["value"])
    assert {"d1", "d4"} <= set(model.descriptors_)
    assert list(X.columns[model.support_]) == model.descriptors_
    assert model.left_out_ == {"flat": "constant"}


@pytest.mark.parametrize("kind", MODELS)
def test_every_model_classifies_and_pickles_after_use(kind, X, table):
    model = WAACClassifier(model=kind, keep=["d1", 4], ants=3, iterations=2, repeats=1)
    predicted = model.fit(X, table["kind"]).predict(X)
    assert {"d1", "d4"} <= set(model.descriptors_)
    assert (predicted == table["kind"]).mean() > 0.7
    assert (model.classes_[model.predict_proba(X).argmax(axis=1)] == predicted).all()
    assert (pickle.loads(pickle.dumps(model)).predict(X) == predicted).all()


def test_intervals_and_domain(regressor, X, table):
    lower, upper = regressor.predict_interval(X).T
    assert table["value"].between(lower, upper).mean() > 0.8
    assert (regressor.predict_interval(X, level=0.5)[:, 0] > lower).all()
    assert regressor.in_domain(X).mean() > 0.9
    assert not regressor.in_domain(X + 50).any()


def test_no_interval_says_why(X, table, quick):
    model = WAACRegressor(model="pls", withhold=False, **quick).fit(X, table["value"])
    with pytest.raises(InputError, match="sees every training row"):
        model.predict_interval(X)


def test_consensus_can_be_chosen_after_fitting(X, table, quick):
    model = WAACRegressor(**quick).fit(X, table["value"])
    single = model.predict(X)
    together = model.set_params(consensus=True).predict(X)
    assert not np.allclose(single, together)
    np.testing.assert_allclose(together, model.consensus_.predict(X))


def test_pipeline_grid_search_and_cross_validation(X, table):
    pipeline = make_pipeline(StandardScaler(), WAACRegressor(model="pls", method="sffs", repeats=1))
    pipeline.set_output(transform="pandas")
    search = GridSearchCV(pipeline, {"waacregressor__max_descriptors": [1, 2]}, cv=2)
    assert search.fit(X, table["value"]).best_estimator_[-1].descriptors_ == ["d1", "d4"]
    assert cross_val_score(pipeline, X, table["value"], cv=2).min() > 0.9


def test_groups_share_folds(X, table, quick, monkeypatch):
    groups, dealt, deal = np.arange(len(X)) // 4, [], Problem.deal

    def recording(self, rows, *rest):
        dealt.append((rows, parts := deal(self, rows, *rest)))
        return parts

    monkeypatch.setattr(Problem, "deal", recording)
    WAACRegressor(model="pls", **quick).fit(X, table["value"], groups=groups.astype(str))
    assert dealt
    for rows, parts in dealt:
        assert len(set(zip(groups[rows], parts, strict=True))) == len(set(groups[rows]))


def test_parameters_reach_the_spec(X, table, quick):
    model = WAACRegressor(
        grid={"C": np.array([1.0, 2.0])}, clip=math.inf, max_descriptors=math.inf,
        search={"winnow_interval": np.int64(2)}, interval_level=0.8, random_state=7, **quick,
    )  # fmt: skip
    settings = model.fit(X, table["value"]).settings_
    assert (settings["model"]["grid"]["C"], settings["model"]["clip"]) == ([1, 2], None)
    assert settings["search"]["max_descriptors"] is None
    assert settings["search"]["winnow_interval"] == 2
    assert (settings["interval_level"], settings["seed"]) == (0.8, 7)


def test_default_folds_shrink_to_the_smallest_class(X, quick):
    y = np.arange(len(X)) < 3
    model = WAACClassifier(**quick).fit(X, y)
    assert model.settings_["objective"]["folds"] == 3
    assert model.predict(X).dtype == bool
    with pytest.raises(InputError, match="too few for 5 folds"):
        model.set_params(folds=5).fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"model": "tree"}, "model.type"),
        ({"search": {"winow_interval": 2}}, "winnow_interval"),
        ({"keep": [99]}, "no column 99"),
        ({"metric": "mcc"}, "does not apply"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_wrong_parameters_are_named(parameters, message, X, table):
    with pytest.raises(InputError, match=message):
        WAACRegressor(**parameters).fit(X, table["value"])
