"""The tours of the binary ant colony. A node is 2 × descriptor + (1 if on)."""

from typing import NamedTuple

import numpy as np

from waac_cli.compiled import kernel, step

REDUNDANCY, RELEVANCE, MIXED, PLAIN = range(4)

# Weighing every link takes time in descriptors². On a longer route than this, a hop weighs only
# the rewarded links and a sample.
FULL_TOUR_WIDTH = 500
SAMPLE_SIZE = 24


class Pheromone(NamedTuple):
    """The rewarded links, grouped by the node that they leave."""

    first_link: np.ndarray  # (nodes + 1,)
    targets: np.ndarray  # the node that each one reaches
    weights: np.ndarray  # pheromone^α, relative to that of a link with no reward


class Heuristics(NamedTuple):
    """r is |correlation| and g is importance, both scaled to 0.1 to 0.9."""

    cumulative_shares: np.ndarray
    importance: np.ndarray  # (descriptors, 2): (1 - g)^β and g^β
    unit_columns: np.ndarray
    memo: np.ndarray  # (descriptors, descriptors, 2): r^β and (1 - r)^β, 0 until needed; or empty
    beta: float


@kernel
def walk_colony(
    routes: np.ndarray,
    pheromone: Pheromone,
    heuristics: Heuristics,
    q0: float,
    room: int,
    may_be_empty: bool,
    rng: np.random.Generator,
    tours: np.ndarray,
) -> None:
    """Write each ant's nodes into `tours`. A tour ends with its route, or with `room` nodes on."""
    width = len(heuristics.importance)
    unvisited = np.empty(width, np.int64)
    place = np.empty(width, np.int64)  # in `unvisited`, or -1
    place[:] = -1
    trail = np.empty(2 * width, np.float64)  # the pheromone weight from the ant's node to each
    trail[:] = 1.0
    weights = np.empty(2 * width, np.float64)

    ant = 0
    while ant < len(routes) and room > 0:
        left = _shuffle_in(routes[ant], unvisited, place, rng)
        sampled = left > FULL_TOUR_WIDTH
        node = 2 * unvisited[0] + (rng.random() < 0.5)
        hop = selected = 0
        while True:
            tours[ant, hop] = node
            hop += 1
            selected += node & 1
            left -= 1
            _swap(unvisited, place, place[node // 2], left)
            place[node // 2] = -1
            if left == 0 or selected == room:
                break

            links = range(pheromone.first_link[node], pheromone.first_link[node + 1])
            for link in links:
                trail[pheromone.targets[link]] = pheromone.weights[link]
            count = left
            if sampled and left > SAMPLE_SIZE:
                count = _front_candidates(node, pheromone, unvisited, place, left, rng)
            _weigh(node, unvisited, count, heuristics, trail, weights, rng)
            for link in links:
                trail[pheromone.targets[link]] = 1.0
            choice = _choose(weights, 2 * count, q0, rng)
            node = 2 * unvisited[choice // 2] + (choice & 1)

        for position in range(left):
            place[unvisited[position]] = -1
        if selected or may_be_empty:  # otherwise the same ant walks again
            ant += 1


@step
def _swap(unvisited: np.ndarray, place: np.ndarray, one: int, other: int) -> None:
    unvisited[one], unvisited[other] = unvisited[other], unvisited[one]
    place[unvisited[one]] = one
    place[unvisited[other]] = other


@step
def _shuffle_in(
    route: np.ndarray, unvisited: np.ndarray, place: np.ndarray, rng: np.random.Generator
) -> int:
    """List the route's distinct descriptors in random order, so that ties favour none."""
    count = 0
    for descriptor in route:
        if descriptor >= 0 and place[descriptor] < 0:
            unvisited[count] = descriptor
            _swap(unvisited, place, count, int(rng.random() * (count + 1)))
            count += 1
    return count


@step
def _front_candidates(
    node: int,
    pheromone: Pheromone,
    unvisited: np.ndarray,
    place: np.ndarray,
    left: int,
    rng: np.random.Generator,
) -> int:
    """Move the rewarded links' descriptors and a sample to the front, and return their number."""
    count = 0
    for link in range(pheromone.first_link[node], pheromone.first_link[node + 1]):
        position = place[pheromone.targets[link] // 2]
        if position >= count:
            _swap(unvisited, place, count, position)
            count += 1
    end = min(left, count + SAMPLE_SIZE)
    for position in range(count, end):
        _swap(unvisited, place, position, position + int(rng.random() * (left - position)))
    return end


@step
def _weigh(
    node: int,
    candidates: np.ndarray,
    count: int,
    heuristics: Heuristics,
    trail: np.ndarray,
    weights: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Draw this hop's heuristic, then weigh the off and the on link to each candidate."""
    shares, importance, unit_columns, memo, beta = heuristics
    mark = rng.random() * shares[PLAIN]
    heuristic = 0
    while heuristic < PLAIN and mark >= shares[heuristic]:
        heuristic += 1
    if heuristic == MIXED:
        heuristic = REDUNDANCY if node & 1 else PLAIN

    here = node // 2
    for position in range(count):
        there = candidates[position]
        if heuristic == PLAIN:
            off, on = importance[there, 0], importance[there, 1]
        elif len(memo) and memo[here, there, 0] > 0:
            off, on = memo[here, there, 0], memo[here, there, 1]
        else:
            off, on = _redundancy(unit_columns, here, there, beta)
            if len(memo):
                memo[here, there, 0], memo[here, there, 1] = off, on
        if heuristic == RELEVANCE:
            off, on = np.sqrt(off * importance[there, 0]), np.sqrt(on * importance[there, 1])
        weights[2 * position] = off * trail[2 * there]
        weights[2 * position + 1] = on * trail[2 * there + 1]


@step
def _redundancy(
    unit_columns: np.ndarray, one: int, other: int, beta: float
) -> tuple[np.float32, np.float32]:
    """r^β and (1 - r)^β, in the memo's precision: a resumed search must not notice it is blank."""
    correlation = np.float32(0)
    for compound in range(unit_columns.shape[1]):
        correlation += unit_columns[one, compound] * unit_columns[other, compound]
    scaled = 0.1 + 0.8 * abs(correlation)
    return np.float32(scaled) ** np.float32(beta), np.float32(1 - scaled) ** np.float32(beta)


@step
def _choose(weights: np.ndarray, count: int, q0: float, rng: np.random.Generator) -> int:
    """With probability q0 the heaviest link, otherwise one drawn by weight."""
    if rng.random() < q0:
        flip = int(rng.random() < 0.5)  # which state wins a tie between off and on
        heaviest = flip
        for link in range(count):
            if weights[link ^ flip] > weights[heaviest]:
                heaviest = link ^ flip
        return heaviest
    total = 0.0
    for link in range(count):
        total += weights[link]
    mark = rng.random() * total
    for link in range(count - 1):
        mark -= weights[link]
        if mark < 0:
            return link
    return count - 1
