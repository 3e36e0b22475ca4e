"""Support vector machines on folds: one for regression, or one for each pair of classes."""

import numpy as np

from waac_cli.compiled import kernel, step
from waac_cli.models.folds import Folds
from waac_cli.models.folds_kernel import selected, standardise, training_target
from waac_cli.models.simd import plain_int
from waac_cli.models.svm_rows import kernel_sums, pack
from waac_cli.models.svm_solver import solve


@step
def _positions(count: int) -> np.ndarray:
    return selected(np.ones(count, np.bool_))


@step
def _regression_problem(target: np.ndarray, cost: float) -> tuple[np.ndarray, float, float]:
    """y, lower and upper as rows, and the mean and deviation that standardised the target."""
    n, mean, squares = len(target), 0.0, 0.0
    for i in range(n):
        mean += target[i] / n
    for i in range(n):
        squares += (target[i] - mean) * (target[i] - mean)
    spread = np.sqrt(squares / (n - 1)) if squares > 0 else 1.0
    problem = np.empty((3, n))
    for i in range(n):
        problem[0, i], problem[1, i], problem[2, i] = (target[i] - mean) / spread, -cost, cost
    return problem, mean, spread


@step
def _pair_problem(
    target: np.ndarray, first: int, second: int, cost: float, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The same for two classes, the first being positive, and the rows that belong to them."""
    in_pair = np.ones(len(target), np.bool_)
    for i in range(len(target)):
        in_pair[i] = target[i] == first or target[i] == second
    members = selected(in_pair)
    problem = np.zeros((3, len(members)))
    for i in range(len(members)):
        if target[members[i]] == first:
            problem[0, i], problem[2, i] = 1.0, cost * weights[first]
        else:
            problem[0, i], problem[1, i] = -1.0, -cost * weights[second]
    return problem, members


@step
def _fit_fold(
    folds: Folds,
    fold: int,
    descriptors: np.ndarray,
    values: np.ndarray,
    workspace: np.ndarray,
    decisions: np.ndarray,
    machines: np.ndarray,
) -> bool:
    cost, epsilon, gamma = values[0], values[1], values[2] / len(descriptors)
    scale = np.sqrt(2 * gamma / np.log(2.0))
    target = training_target(folds, fold)
    start, n_validated = folds.bounds[fold], len(folds.target) - len(target)
    z = np.empty((len(descriptors), len(target)), np.float32)
    z_validated = np.empty((len(descriptors), n_validated), np.float32)
    for j in range(len(descriptors)):
        standardise(folds, fold, descriptors[j], z[j], z_validated[j])
    validated = pack(z_validated, _positions(n_validated), scale)

    first = second = plain_int(0)
    for machine in range(decisions.shape[1]):
        second += 1
        if second == folds.n_classes:
            first, second = first + 1, first + 2
        if folds.n_classes:
            problem, members = _pair_problem(target, first, second, cost, folds.class_weights[fold])
            epsilon, mean, spread = 0.0, 0.0, 1.0
        else:
            problem, mean, spread = _regression_problem(target, cost)
            members = _positions(len(target))

        panels = pack(z, members, scale)
        beta, bias = np.zeros(0), 0.0
        if len(members):
            beta, bias = solve(panels, problem[0], problem[1], problem[2], epsilon, workspace)
        if np.isnan(bias):
            return False
        if np.isinf(bias):  # the fold holds one class of the pair, which therefore wins
            bias = problem[0, 0]

        sums = kernel_sums(panels, beta, validated)
        for i in range(n_validated):
            decisions[start + i, machine] = mean + spread * (sums[i] + bias)
        if len(machines):
            machines[machine, -1] = mean + spread * bias
            for i in range(len(members)):
                machines[machine, members[i]] = spread * beta[i]
    return True


@kernel
def fit_candidates(
    folds: Folds,
    subsets: np.ndarray,
    values: np.ndarray,
    workspace: np.ndarray,
    decisions: np.ndarray,
    machines: np.ndarray,
) -> np.ndarray:
    """Fill decisions, (candidates, validated rows, machines); return which fits converged.

    Unless it is empty, `machines`, (machines, training rows + 1), takes the last fit's
    coefficients and then its intercept, in the target's unit.
    """
    converged = np.ones(len(subsets), np.bool_)
    for candidate in range(len(subsets)):
        descriptors = selected(subsets[candidate])
        for fold in range(len(folds.bounds) - 1):
            converged[candidate] = converged[candidate] and _fit_fold(
                folds, fold, descriptors, values[candidate], workspace, decisions[candidate],
                machines,
            )  # fmt: skip
    return converged
