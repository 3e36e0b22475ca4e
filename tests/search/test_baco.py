import numpy as np
import pytest
from pydantic import ValidationError

from tests.search.problems import make_space, make_strategy, run, true_descriptors
from waac_cli.search.baco import BacoSettings

NO_SHARES = {f"share_{name}": 0 for name in ("redundancy", "relevance", "mixed", "plain")}


def only(heuristic):
    return NO_SHARES | {f"share_{heuristic}": 1}


def links_of(tour):
    steps = list(zip(tour[:-1].tolist(), tour[1:].tolist(), strict=True))
    return {*steps, *((there, here) for here, there in steps)}


def stored_links(strategy):
    state, nodes = strategy.state, 2 * strategy.space.n_descriptors
    links = [divmod(link, nodes) for link in state.links.tolist()]
    return dict(zip(links, state.link_levels, strict=True))


def reward(strategy, ant, loss=0.25):
    """Let one ant win an iteration, with fitness 0.8, and return its tour."""
    candidates = strategy.ask()
    losses = np.full(len(candidates.subsets), np.inf)
    losses[ant] = loss
    strategy.tell(candidates, losses)
    return strategy.state.tours[ant]


@pytest.mark.parametrize("width", [9, 600, 2100], ids=["whole", "sampled", "no memo"])
def test_a_tour_visits_every_descriptor_once(width):
    strategy = make_strategy("baco", make_space(width), ants=3)
    reward(strategy, 0)
    subsets, tours = strategy.ask().subsets, np.sort(strategy.state.tours)
    assert (tours // 2 == np.arange(width)).all()
    assert (tours % 2 == subsets).all()


@pytest.mark.parametrize("heuristic", ["redundancy", "relevance", "mixed", "plain"])
@pytest.mark.parametrize("state", [0, 1])
def test_a_hop_is_drawn_by_the_published_heuristic(heuristic, state):
    columns = np.random.default_rng(1).normal(size=(4, 30))
    columns[1] -= 2 * columns[0]
    relevance = np.array([2.0, 0.0, 4.0, 1.0])
    r = 0.1 + 0.8 * np.abs(np.corrcoef(columns)[0, 1:3])
    g = 0.1 + 0.8 * relevance[1:3] / 4
    off_and_on = {
        "redundancy": (r, 1 - r),
        "relevance": (np.sqrt(r * (1 - g)), np.sqrt((1 - r) * g)),
        "mixed": (r, 1 - r) if state else (1 - g, g),
        "plain": (1 - g, g),
    }
    expected = np.column_stack(off_and_on[heuristic]).ravel() ** 1.5

    space = make_space(4, keep=[3], relevance=relevance, columns=columns)
    strategy = make_strategy("baco", space, ants=10_000, q0=0, beta=1.5, **only(heuristic))
    strategy.ask()
    first, second = strategy.state.tours[:, :2].T
    frequency = np.bincount(second[first == state], minlength=6)[2:] / np.sum(first == state)
    assert frequency == pytest.approx(expected / expected.sum(), abs=0.035)


def test_heuristics_take_their_shares_of_the_hops():
    twins = np.tile(np.arange(5.0), (40, 1))  # redundancy says off, importance says on
    space = make_space(40, columns=twins, relevance=np.arange(40) > 0)
    shares = NO_SHARES | {"share_redundancy": 0.6, "share_plain": 0.2}
    subsets = make_strategy("baco", space, ants=200, q0=1, **shares).ask().subsets
    assert subsets.mean() == pytest.approx(0.25, abs=0.03)


def test_only_the_best_ant_deposits_and_all_else_evaporates():
    strategy = make_strategy("baco", make_space(8))
    first = links_of(reward(strategy, 3))
    assert stored_links(strategy) == pytest.approx(dict.fromkeys(first, 0.58))
    assert strategy.state.base_level == pytest.approx(0.475)

    second = links_of(reward(strategy, 5))
    assert stored_links(strategy) == pytest.approx(
        dict.fromkeys(first - second, 0.58 * 0.95)
        | dict.fromkeys(second - first, 0.475 + 0.08)
        | dict.fromkeys(first & second, 0.66)
    )


def test_pheromone_stays_within_its_limits_and_faded_links_are_forgotten():
    strategy = make_strategy("baco", make_space(8), deposit=5, evaporation=1)
    reward(strategy, 0)
    last = links_of(reward(strategy, 1))
    assert stored_links(strategy) == dict.fromkeys(last, 0.9)
    assert strategy.state.base_level == 0.1


@pytest.mark.parametrize("width", [8, 600], ids=["whole", "sampled"])
def test_a_greedy_ant_follows_the_rewarded_tour(width):
    strategy = make_strategy("baco", make_space(width), q0=1, beta=0)
    winner = reward(strategy, 0)
    strategy.ask()
    on_the_trail = [tour for tour in strategy.state.tours if tour[0] in winner]
    assert on_the_trail
    assert all(links_of(tour[:2]) <= links_of(winner) for tour in on_the_trail)


@pytest.mark.parametrize(("width", "limit"), [(16, None), (200, 16)])
def test_pheromone_helps(width, limit):
    space = make_space(width, limit=limit, grid=lambda size: [np.array([7.0])])

    def best_losses(alpha):
        return [run(make_strategy("baco", space, seed, alpha=alpha)).best_loss for seed in range(8)]

    assert np.mean(best_losses(alpha=1)) < np.mean(best_losses(alpha=0)) - 0.1


def test_under_a_tight_limit_a_wide_table_yields_its_relevant_descriptors():
    true = true_descriptors(20_000)
    relevance = np.random.default_rng(0).exponential(size=20_000)
    relevance[true] = np.sort(relevance)[-15]  # important, but not the most important
    trace = run(make_strategy("baco", make_space(20_000, limit=16, relevance=relevance)))
    assert trace.best_subset[true].sum() >= 4
    assert trace.best_subset.sum() < 16


def test_some_heuristic_must_have_a_share():
    with pytest.raises(ValidationError, match="are all 0"):
        BacoSettings(**NO_SHARES)
