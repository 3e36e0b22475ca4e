"""PLS on folds: from Gram matrices where those are small, otherwise from the rows."""

from typing import NamedTuple

import numpy as np

from waac_cli.compiled import kernel, lean_step, step
from waac_cli.models.folds import Folds
from waac_cli.models.folds_kernel import selected, standardise_rows, training_target
from waac_cli.models.pls_solver import dot, dot_rows, matrix, solve
from waac_cli.models.simd import DOUBLE_LANES, padded, plain_int


class Grams(NamedTuple):
    """Each fold's products over all descriptors. An array with no folds is not in use."""

    xx: np.ndarray  # (folds, descriptors, descriptors)
    xy: np.ndarray  # (folds, responses, descriptors)
    x_mean: np.ndarray  # (folds, descriptors)
    y_mean: np.ndarray  # (folds, responses)
    # (folds, descriptors + 1, descriptors + 1): the validation rows, with the target last,
    # and each row padded to whole vectors
    validation: np.ndarray


@kernel
def centred_rows(
    folds: Folds, fold: int, descriptors: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Xᵀ and YᵀX of a fold's training rows, and the means that were taken from X and Y.

    For classes, Y has an indicator for each, and the rows count by their class's weight.
    """
    target = training_target(folds, fold)
    n, responses = len(target), max(folds.n_classes, 1)
    y, weights = matrix(responses, n), np.ones(n)
    for i in range(n):
        if folds.n_classes:
            y[int(target[i]), i] = 1.0
            weights[i] = folds.class_weights[fold, int(target[i])]
        else:
            y[0, i] = target[i]

    x = matrix(len(descriptors), n)
    start, stop = folds.bounds[fold], folds.bounds[fold + 1]
    for j in range(len(descriptors)):
        standardise_rows(folds, fold, descriptors[j], plain_int(0), start, x[j])
        standardise_rows(folds, fold, descriptors[j], stop, len(folds.target), x[j][start:])
    x_mean, y_mean = _centre(x, weights), _centre(y, weights)
    xy = matrix(responses, len(descriptors))
    for response in range(responses):
        dot_rows(x, y[response], len(x), xy[response])
    return x, xy, x_mean, y_mean


@step
def _centre(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Centre each row and scale by √weights, which makes plain products weighted ones."""
    means, roots, weight_sum = np.empty(len(rows)), np.empty(len(weights)), 0.0
    for i in range(len(weights)):
        roots[i] = np.sqrt(weights[i])
        weight_sum += weights[i]
    for j in range(len(rows)):
        row, mean = rows[j], 0.0
        for i in range(len(weights)):
            mean += row[i] * weights[i]
        means[j] = mean = mean / weight_sum
        for i in range(len(weights)):
            row[i] = (row[i] - mean) * roots[i]
    return means


@lean_step
def _gather(gram: np.ndarray, positions: np.ndarray, out: np.ndarray) -> None:
    """The lower triangle and the blocks on the diagonal, two rows at a time."""
    for j in range(0, len(positions), 2):
        other = min(j + 1, len(positions) - 1)
        upper, lower, out_upper, out_lower = (
            gram[positions[j]],
            gram[positions[other]],
            out[j],
            out[other],
        )
        for k in range(min(padded(j + 1, DOUBLE_LANES), len(positions))):
            out_upper[k], out_lower[k] = upper[positions[k]], lower[positions[k]]


@lean_step
def _quadratic_form(
    gram: np.ndarray, descriptors: np.ndarray, coefficients: np.ndarray, terms: np.ndarray
) -> float:
    """yᵀy - 2βᵀXᵀy + βᵀXᵀXβ. Whole rows times a sparse vector are quicker than a gather."""
    target = len(gram) - 1
    for k in range(len(terms)):
        terms[k] = 0.0
    for j in range(len(descriptors)):
        terms[descriptors[j]] = coefficients[j]
    terms[target] = -2.0
    error = gram[target, target]
    for j in range(len(descriptors)):
        error += coefficients[j] * dot(terms, gram[descriptors[j]])
    return max(error, 0.0)


@kernel
def fit_fold(
    folds: Folds, grams: Grams, fold: int, descriptors: np.ndarray, n_components: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Coefficients, intercepts and rotations, for standardised descriptors."""
    size, is_gram = len(descriptors), len(grams.xx) > 0
    if is_gram:
        y_mean = grams.y_mean[fold]
        x, xy, x_mean = matrix(size, size), matrix(len(y_mean), size), np.empty(size)
        positions = descriptors.view(np.uint64)  # unsigned, so that no index is tested for sign
        _gather(grams.xx[fold], positions, x)
        for j in range(size):
            for response in range(len(y_mean)):
                xy[response, j] = grams.xy[fold, response, positions[j]]
            x_mean[j] = grams.x_mean[fold, positions[j]]
    else:
        x, xy, x_mean, y_mean = centred_rows(folds, fold, descriptors)

    coefficients, rotations = solve(x, is_gram, xy, n_components)
    intercepts = np.empty(len(y_mean))
    for response in range(len(y_mean)):
        intercepts[response] = y_mean[response]
        for j in range(size):
            intercepts[response] -= coefficients[response, j] * x_mean[j]
    return coefficients, intercepts, rotations


@kernel
def fold_outputs(
    folds: Folds, grams: Grams, subsets: np.ndarray, values: np.ndarray, outputs: np.ndarray
) -> None:
    """Fill outputs, (candidates, responses, validated rows)."""
    column = np.empty(len(folds.target))
    for candidate in range(len(subsets)):
        descriptors, n_components = selected(subsets[candidate]), int(values[candidate, 0])
        for fold in range(len(folds.bounds) - 1):
            coefficients, intercepts, _ = fit_fold(folds, grams, fold, descriptors, n_components)
            start, stop = folds.bounds[fold], folds.bounds[fold + 1]
            for j in range(len(descriptors)):
                standardise_rows(folds, fold, descriptors[j], start, stop, column)
                for response in range(len(intercepts)):
                    out = outputs[candidate, response][start:stop]
                    coefficient, intercept = coefficients[response, j], intercepts[response]
                    for i in range(len(out)):
                        out[i] = (out[i] if j else intercept) + coefficient * column[i]


@kernel
def fold_squared_errors(
    folds: Folds, grams: Grams, subsets: np.ndarray, values: np.ndarray, errors: np.ndarray
) -> None:
    """Add up each candidate's errors as a quadratic form, which reads no validation row."""
    terms = matrix(1, grams.validation.shape[2])[0]
    for candidate in range(len(subsets)):
        descriptors, n_components = selected(subsets[candidate]), int(values[candidate, 0])
        for fold in range(len(folds.bounds) - 1):
            coefficients = fit_fold(folds, grams, fold, descriptors, n_components)[0][0]
            gram = grams.validation[fold]
            errors[candidate] += _quadratic_form(gram, descriptors, coefficients, terms)
