"""One candidate, on one core, beside the fastest peers. Fails if the results disagree."""

import sys
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.common import dataset, fastest, melting_points, print_table, problem_for
from benchmarks.peers import estimator, fold_fit
from waac_cli.engine.problem import RUN, Problem, Repeat

INTEL = ["sklearnex"] if find_spec("sklearnex") else []
NAMES = {"sklearn": "scikit-learn", "sklearnex": "scikit-learn-intelex", "ikpls": "ikpls"}


class Ikpls:
    def __init__(self, components: int) -> None:
        from ikpls.numpy import PLS

        self.pls = PLS(algorithm=2, center_X=False, center_Y=False, scale_X=False, scale_Y=False)
        self.components = components

    def fit(self, x: np.ndarray, y: np.ndarray) -> "Ikpls":
        self.pls.fit(x, y, self.components)
        return self

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.pls.predict(x, n_components=self.components)


def compare(
    label: str, problem: Problem, sizes: Any, values: list[float], peers: list[str],
    tolerance: float, target: int,
) -> list[str]:  # fmt: skip
    rng, width = np.random.default_rng(0), len(problem.dataset.names)
    subsets = np.array([rng.permutation(width) < size for size in sizes])
    objective = problem.objective(Repeat(RUN, 1), 2**30)
    folds, grid = objective.folds, np.tile(np.array(values, float), (len(subsets), 1))
    grid = problem.model.effective(grid, subsets.sum(axis=1), objective.n_rows)
    ours, scores = fastest(lambda: objective.compute(subsets, grid), 5)

    times, gaps = {}, []
    for peer in peers:
        times[peer], theirs = 0.0, []
        for subset, point in zip(subsets, grid, strict=True):
            model = (
                Ikpls(int(point[0]))
                if peer == "ikpls"
                else estimator(problem, point, subset.sum(), peer)
            )
            seconds, predicted = fastest(fold_fit(problem, folds, 0, subset, model), 2)
            times[peer] += seconds
            outputs = (
                np.eye(folds.n_classes)[predicted.astype(int)]
                if folds.n_classes
                else predicted[:, None]
            )
            theirs.append(problem.metric.score_one(objective.observed, outputs))
        gaps.append(abs(np.mean(theirs) / scores.mean() - 1))
    if max(gaps) > tolerance:
        sys.exit(f"{label}: the scores differ from a peer's by {max(gaps):.2%}.")
    best = min(times, key=times.__getitem__)
    each = 1000 / len(subsets)
    return [
        label, f"{ours * each:.3g}", "; ".join(f"{NAMES[p]} {times[p] * each:.3g}" for p in peers),
        f"{times[best] / ours:.1f}×", f"{target}×", f"{max(gaps):.0e}",
    ]  # fmt: skip


def rows() -> Iterator[list[str]]:
    paper, holdout = "protocol=paper", "objective.validation=holdout"
    if melting := melting_points():
        pls, svm, forest, knn = (
            problem_for(melting, paper, f"model.type={kind}")
            for kind in ("pls", "svm", "rf", "knn")
        )
        yield compare(
            "PLS, 60 to 100 descriptors, 49 components",
            pls,
            range(60, 101),
            [49],
            ["ikpls", "sklearn"],
            1e-6,
            40,
        )
        yield compare(
            "SVM, 30 to 100 descriptors, C 5, epsilon 0.21",
            svm,
            range(30, 101, 10),
            [5, 0.21, 1],
            ["sklearn", *INTEL],
            1e-3,
            15,
        )
        yield compare(
            "Forest, 100 trees, 100 descriptors",
            forest,
            [100] * 3,
            [100, 33, 5],
            ["sklearn", *INTEL],
            0.015,
            6,
        )
        yield compare(
            "kNN, 30 to 100 descriptors, k 10",
            knn,
            range(30, 101, 10),
            [10, -1],
            ["sklearn"],
            1e-3,
            10,
        )
    if cancer := dataset("benchmarks/breast_cancer.csv", "class", external="none"):
        forest = problem_for(cancer, paper, holdout, "model.type=rf")
        yield compare(
            "Forest, breast cancer, 15 descriptors",
            forest,
            [15] * 10,
            [100, 3, 1],
            ["sklearn", *INTEL],
            0.015,
            6,
        )
    if classes := dataset("benchmarks/biodegradation.csv", "class", external="none"):
        svc, knn = (
            problem_for(classes, paper, holdout, f"model.type={kind}") for kind in ("svm", "knn")
        )
        yield compare(
            "SVM, biodegradation, 10 to 40 descriptors",
            svc,
            range(10, 41, 3),
            [5, 0, 1],
            ["sklearn"],
            0.005,
            10,
        )
        yield compare(
            "kNN, biodegradation, 10 to 40 descriptors",
            knn,
            range(10, 41, 3),
            [5, -1],
            ["sklearn"],
            0.005,
            10,
        )


def main() -> None:
    if INTEL:
        import daal4py

        daal4py.daalinit(1)
    import sklearn.ensemble  # noqa: F401  (loaded first, so that the limit reaches its OpenMP)

    with threadpool_limits(1):
        header = [
            "Candidate",
            "waac, ms",
            "Peers, ms",
            "Ratio to the fastest",
            "Target",
            "Scores differ by",
        ]
        print_table("One candidate on one core", header, rows())


if __name__ == "__main__":
    main()
