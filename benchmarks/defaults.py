"""Settings judged by nested cross-validation on training rows, against a 500-tree forest.

    python -m benchmarks.defaults [--data NAME,NAME] [--set key=value]...

External rows play no part. The forest is scikit-learn's, on all descriptors and the same folds.
"""

import argparse
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from benchmarks.common import dataset, melting_points, print_table, problem_for
from waac_cli.data.dataset import TRAIN, Dataset
from waac_cli.engine.delivery import deliver
from waac_cli.engine.problem import Problem, Repeat, Trial
from waac_cli.engine.scheduling import LocalWorkers, finish_repeats
from waac_cli.workflows.assessment import model_columns
from waac_cli.workflows.baselines import no_model_outputs
from waac_cli.workflows.execution import Execution

SOLUBILITY = "measured log solubility in mols per litre"
DATA: dict[str, Callable[[], Dataset | None]] = {
    "melting": melting_points,
    "solubility": partial(dataset, "solubility/train.csv", "logS", external="none"),
    "esol": partial(dataset, "molecules/esol.csv", SOLUBILITY, compute=True),
    "rdkit": partial(dataset, "exports/rdkit_logS.csv", "logS"),
    "moe": partial(dataset, "exports/moe_bom.train.csv", "Log_MP_RATIO", external="none"),
    "biodegradation": partial(dataset, "benchmarks/biodegradation.csv", "class"),
    "selwood": partial(dataset, "benchmarks/selwood.csv", "neg_logEC50", external="none"),
}


def outer_splits(data: Dataset, n_folds: int) -> list[tuple[np.ndarray, np.ndarray]]:
    problem = problem_for(data)
    trials: Sequence[Trial] = problem.outer_folds(n_folds)
    return [problem.rows(Repeat(trial, 0)) for trial in trials]


def forest_outputs(data: Dataset, splits: Sequence[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    x, parts = np.clip(data.x, -1e30, 1e30), []
    for seen, unseen in splits:
        options = {"n_estimators": 500, "n_jobs": -1, "random_state": 0}
        if data.n_classes:
            forest = RandomForestClassifier(**options).fit(x[seen], data.y[seen])
            parts.append(forest.predict_proba(x[unseen]))
        else:
            forest = RandomForestRegressor(max_features=1 / 3, min_samples_split=6, **options)
            parts.append(forest.fit(x[seen], data.y[seen]).predict(x[unseen])[:, None])
    return np.concatenate(parts)


def nested(
    data: Dataset,
    splits: Sequence[tuple[np.ndarray, np.ndarray]],
    overrides: Sequence[str],
    jobs: int | None = None,
) -> dict[str, np.ndarray]:
    """What a whole run, defaults and all, gives for the rows that it is not shown."""
    results: dict[str, list[np.ndarray]] = {}
    for seen, unseen in splits:
        part = Dataset(
            data.x[seen], data.y[seen], data.names, data.ids[seen], np.full(len(seen), TRAIN),
            data.groups[seen], data.repeated[seen], data.schema,
        )  # fmt: skip
        problem: Problem = problem_for(part, *overrides)
        with Execution(jobs).team(problem) as team:
            states = finish_repeats(problem.repeats(), LocalWorkers(problem, team), team)
            delivery = deliver(problem, states, team)
        models = [delivery.of_repeat(k) for k in range(len(delivery.choice.winners))]
        each = np.stack([m.outputs(model_columns(data, m, unseen)) for m in models], axis=1)
        model = delivery.model
        fold = {
            "each": each,
            "single": each[:, delivery.choice.final],
            "size": np.full(len(unseen), len(model.descriptors)),
            "half_width": np.full(len(unseen), model.half_width() or np.nan),
            "in_domain": model.apply(model_columns(data, model, unseen)).in_domain,
        }
        for key, values in fold.items():
            results.setdefault(key, []).append(values)
    return {key: np.concatenate(parts) for key, parts in results.items()}


def error(data: Dataset, observed: np.ndarray, outputs: np.ndarray) -> float:
    """RMSE, or 1 - balanced accuracy."""
    metric = problem_for(data).metric
    return float(metric.loss(metric.score(observed, outputs[None]))[0])


def row(name: str, data: Dataset, overrides: Sequence[str], n_folds: int) -> list[str]:
    splits = outer_splits(data, n_folds)
    observed = data.y[np.concatenate([unseen for _, unseen in splits])]
    result = nested(data, splits, overrides)
    forest = error(data, observed, forest_outputs(data, splits))
    guesses = [no_model_outputs(data, data.y[seen], len(unseen)) for seen, unseen in splits]
    guessing = error(data, observed, np.concatenate(guesses))
    single, together = (
        error(data, observed, o) for o in (result["single"], result["each"].mean(1))
    )
    covered = np.abs(result["single"][:, 0] - observed) <= result["half_width"]
    return [
        name, f"{len(observed):,} × {len(data.names)}", f"{guessing:.4g}", f"{forest:.4g}",
        f"{single:.4g} ({single / forest:.3f})", f"{together:.4g} ({together / forest:.3f})",
        f"{result['size'].mean():.1f}",
        "-" if np.isnan(result["half_width"]).any() else f"{covered.mean():.1%}",
    ]  # fmt: skip


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default=",".join(DATA))
    parser.add_argument("--folds", type=int, default=3)
    parser.add_argument("--set", action="append", default=[])
    options = parser.parse_args()
    loaded = ((name, DATA[name]()) for name in options.data.split(","))
    print_table(
        "Nested RMSE, or 1 - balanced accuracy (and as a share of the forest's)",
        [
            "Data",
            "Rows × descriptors",
            "No model",
            "Forest",
            "One model",
            "Consensus",
            "Descriptors",
            "Covered",
        ],
        (row(name, data, options.set, options.folds) for name, data in loaded if data),
    )


if __name__ == "__main__":
    main()
