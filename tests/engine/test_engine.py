from dataclasses import replace

import numpy as np
import pytest

from tests.samples import arrays, problem_of, searched
from waac_cli.engine.choice import choose
from waac_cli.engine.problem import RUN, Repeat, Trial
from waac_cli.engine.repeat import LiveRepeat
from waac_cli.engine.state import RepeatState
from waac_cli.engine.team import Team
from waac_cli.models import MODELS
from waac_cli.search import STRATEGIES
from waac_cli.search.base import Candidates

FIRST = Repeat(RUN, 1)


def same(a, b):
    for field in ("subset", "values", "score", "history"):
        np.testing.assert_array_equal(getattr(a, field), getattr(b, field))


@pytest.mark.parametrize("classes", [0, 3])
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("method", STRATEGIES)
def test_every_strategy_runs_with_every_model_on_any_number_of_jobs(method, model, classes):
    search = {"method": method, "repeats": 1, "iterations": 4, "ants": 12, "keep": ["d5"]}
    grid = {"rf": {"trees": 10}, "svm": {"C": [1, 4], "gamma_scale": 1}}.get(model, {})
    problem = problem_of(
        *arrays(60, 7, classes), classes, model={"type": model, "grid": grid}, search=search
    )
    state = searched(problem)[FIRST]
    assert state.subset[5]
    assert state.score > 1 / 3 if classes else state.score < 2.6
    same(state, searched(problem, jobs=2)[FIRST])


@pytest.mark.parametrize("method", STRATEGIES)
def test_a_repeat_rebuilt_from_its_arrays_after_every_fit_ends_the_same(method):
    search = {"method": method, "repeats": 1, "iterations": 5, "ants": 10, "winnow_interval": 2}
    problem = problem_of(*arrays(40, 5), model={"type": "pls"}, search=search)
    state, team = RepeatState(), Team(1, 0)
    while not state.finished:
        state = LiveRepeat(problem, FIRST, state, team).advance(0)
        state = RepeatState.from_arrays(state.to_arrays())
    assert state.turns > 1
    same(state, searched(problem)[FIRST])


@pytest.mark.parametrize(("model", "width"), [("pls", 200), ("svm", 200), ("pls", 5000)])
def test_the_default_search_finds_three_true_descriptors_among_many(model, width):
    problem = problem_of(*arrays(150, width), model={"type": model}, search={"repeats": 2})
    chosen = choose(problem, searched(problem, 2), Team(1, 2**28)).chosen
    assert chosen.subset[:3].all()
    assert chosen.subset.sum() <= 30


def test_the_cache_keys_on_the_values_in_effect():
    objective = problem_of(*arrays(), model={"type": "pls"}).objective(FIRST, 0)
    subsets = np.tile(np.arange(12) < 3, (3, 1))
    scores = objective.scores(Candidates(subsets, np.array([[3.0], [9.0], [1.0]])), Team(1, 0))
    assert scores[0] == scores[1] != scores[2]
    assert objective.fitted == 2


def test_the_repeats_withhold_every_row_once_and_never_a_part_of_a_group():
    problem = problem_of(*arrays(100), search={"repeats": 5})
    problem = replace(problem, dataset=replace(problem.dataset, groups=np.arange(100) // 2))
    slices = [problem.rows(repeat) for repeat in problem.repeats()]
    assert sorted(np.concatenate([unseen for _, unseen in slices])) == list(range(100))
    assert not any(set(seen // 2) & set(unseen // 2) for seen, unseen in slices)


def test_no_repeat_of_an_outer_fold_sees_that_fold():
    problem = problem_of(*arrays(100))
    trial = Trial("fold", 2, 4)
    outer = set(problem.rows(Repeat(trial, 0))[1])
    assert len(outer) == 25
    assert not any(outer & set(np.concatenate(problem.rows(r))) for r in problem.repeats(trial))


@pytest.mark.parametrize(("rule", "expected"), [("fewest", 2), ("best", 0)])
def test_the_choice_among_repeats(rule, expected):
    problem = problem_of(*arrays(), protocol="paper", search={"repeats": 3, "choose": rule})
    states = {
        repeat: RepeatState(subset=np.arange(12) < size, score=score)
        for repeat, size, score in zip(problem.repeats(), [5, 3, 3], [1.0, 3.0, 2.0], strict=True)
    }
    assert choose(problem, states, Team(1, 0)).final == expected


def test_a_size_penalty_shrinks_the_model():
    def size(penalty):
        problem = problem_of(
            *arrays(80, 40, noise=1), protocol="paper", model={"type": "pls"},
            search={"repeats": 1, "iterations": 200, "winnow_interval": 50},
            objective={"size_penalty": penalty},
        )  # fmt: skip
        return searched(problem)[FIRST].subset.sum()

    assert 3 <= size(0.05) < size(0) / 2
