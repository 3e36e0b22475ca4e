"""Run the experiments of both papers, and write the tables of docs/reproduction.md.

Runs go to runs/reproduce, so the same command continues after an interruption.
"""

import math
import re
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from benchmarks.common import ROOT, markdown, melting_points, settings, table, waac
from benchmarks.experiments import melting_spec

RUNS = ROOT / "runs/reproduce"
PAGE = ROOT / "docs/reproduction.md"
SEEDS = range(1, 6)

# O'Boyle et al. (2008): descriptors, internal RMSE, training RMSE and R², and external RMSE, R²,
# bias, residual slope, standard deviation of the predictions and outliers.
PAPER = {
    "WAAC/PLS": ("pls", [68, 42.8, 44.4, 0.52, 46.6, 0.51, -0.7, -0.49, 47.1, 1]),
    "WAAC/SVM": ("svm", [28, 40.2, 30.7, 0.77, 45.1, 0.54, -2.1, -0.43, 51.6, 3]),
    "Random forest": ("rf", [203, "", "", "", 44.5, 0.55, -0.4, -0.53, 41.0, 2]),
    "kNN": ("knn", [203, "", "", "", 48.3, 0.47, -4.1, -0.49, 49.5, 2]),
}
PAPER_PARAMETERS = {
    "pls": "components 49",
    "svm": "C 5, epsilon 0.21",
    "rf": "trees 500",
    "knn": "k 15, exponential",
}
BACO = {
    "wine": (98.66, 7.6),
    "breast-cancer": (97.54, 14.2),
    "biodegradation": (86.50, 29.2),
    "dermatology": (97.82, 20.4),
}

Summary = dict[str, Any]


def run(name: str, spec: list[object], *overrides: str) -> Summary:
    folder = RUNS / "-".join([name, *overrides])
    done = waac("run", *spec, *settings(*overrides), "-o", folder, "--force", "--json")
    print(f"{folder.name}: {done.seconds:.0f} s, {done.megabytes:.0f} MB", file=sys.stderr)
    return done.json


def melting(name: str, *overrides: str) -> Summary:
    return run(name, melting_spec(name), *overrides)


def baco(name: str, *overrides: str) -> Summary:
    train = table(f"benchmarks/{name.replace('-', '_')}.csv")
    return run(
        name, [ROOT / f"configs/baco-{name}.yaml", *settings(f"data.train={train}")], *overrides
    )


def of_repeats(summary: Summary, key: str) -> np.ndarray:
    return np.array([len(r[key]) if key == "descriptors" else r[key] for r in summary["repeats"]])


def words(parameters: dict[str, Any]) -> str:
    return ", ".join(f"{k} {v}" for k, v in parameters.items() if k != "gamma_scale")


def models() -> str:
    rows = []
    for label, (name, published) in PAPER.items():
        summary = melting(name)
        train, external = (summary["statistics"][rows] for rows in ("train", "external"))
        rows.append([f"{label}, paper", PAPER_PARAMETERS[name], *published])
        rows.append([
            f"**{label}, waac**", words(summary["parameters"]), len(summary["descriptors"]),
            f"{summary['objective']['score']:.2f}", f"{train['rmse']:.1f}", f"{train['r2']:.2f}",
            f"{external['rmse']:.2f}", f"{external['r2']:.2f}", f"{external['bias']:.1f}",
            f"{external['residual_slope']:.3f}", f"{external['predicted_sd']:.1f}",
            ", ".join(external["outliers"]) or 0,
        ])  # fmt: skip
    header = [
        "Model",
        "Parameters",
        "Descriptors",
        "Objective",
        "Training RMSE",
        "Training R²",
        "External RMSE",
        "External R²",
        "Bias",
        "Residual slope",
        "SD of predictions",
        "Outliers",
    ]
    return markdown(header, rows)


def forests() -> str:
    data = melting_points()
    ours = [melting("rf", f"seed={seed}")["statistics"]["external"]["rmse"] for seed in SEEDS]
    theirs = []
    for seed in SEEDS:
        forest = RandomForestRegressor(
            500, max_features=1 / 3, min_samples_split=6, n_jobs=-1, random_state=seed
        )
        predicted = forest.fit(data.x[data.training], data.y[data.training]).predict(
            data.x[data.external]
        )
        theirs.append(np.sqrt(np.mean((predicted - data.y[data.external]) ** 2)))
    rows = [
        [name, f"{np.mean(v):.2f} ± {np.std(v, ddof=1):.2f}"]
        for name, v in (("waac", ours), ("scikit-learn", theirs))
    ]
    return markdown(["Forest", f"External RMSE, mean ± SD of {len(SEEDS)} seeds"], rows)


def _searches(cases: dict[str, Summary]) -> str:
    def spread(values: np.ndarray, form: str) -> str:
        return f"{values.mean():{form}} ({values.min():{form}} to {values.max():{form}})"

    rows = [
        [label, spread(of_repeats(s, "score"), ".2f"), spread(of_repeats(s, "descriptors"), ".0f"),
         f"{s['objective']['score']:.2f}", len(s["descriptors"]),
         f"{s['statistics']['external']['rmse']:.2f}"]
        for label, s in cases.items()
    ]  # fmt: skip
    return markdown(
        [
            "Search",
            "Objective of 10 repeats",
            "Their descriptors",
            "Final objective",
            "Final descriptors",
            "External RMSE",
        ],
        rows,
    )


def winnowing() -> str:
    kinds = {"winnowing": [], "none": ["search.winnow_interval=0"]}
    return _searches(
        {f"{m.upper()}, {k}": melting(m, *o) for m in ("pls", "svm") for k, o in kinds.items()}
    )


def genetic() -> str:
    return _searches({"WAAC": melting("pls49-waac"), "Genetic algorithm": melting("pls49-genetic")})


def colony() -> str:
    return _searches(
        {
            f"{ants} ants": melting("pls", f"search.ants={ants}")
            for ants in (5, 10, 25, 50, 100, 200)
        }
    )


def scans() -> str:
    rows = []
    for name in ("pls", "svm"):
        scan = waac("scan", melting(name)["run"], "--json").json
        points = scan["chosen"], scan["best"]["selected"], scan["best"]["all"]
        cells = [f"{point['score']:.2f} ({words(point['parameters'])})" for point in points]
        rows.append(
            [name.upper(), *cells, f"{scan['better_than_chosen']} of {len(scan['selected'])}"]
        )
    return markdown(
        [
            "Model",
            "Chosen",
            "Best for the subset",
            "Best for all descriptors",
            "Points that beat the chosen one",
        ],
        rows,
    )


def accuracy() -> str:
    rows = []
    for name, (published, size) in BACO.items():
        summary, unseen = baco(name), baco(name, "search.withhold=true")["statistics"]["withheld"]
        whole = baco(name, "search.method=none", "search.withhold=true")["statistics"]["withheld"]
        score, kept = (of_repeats(summary, key).mean() for key in ("score", "descriptors"))
        ours = f"{100 * score:.2f}, {kept:.1f}"
        rows.append(
            [
                name,
                f"{published:.2f}, {size}",
                ours,
                *(f"{100 * s['accuracy']:.2f}" for s in (unseen, whole)),
            ]
        )
    return markdown(
        [
            "Data",
            "Published: accuracy %, descriptors",
            "waac, the search's own score",
            "waac, unseen rows",
            "All descriptors, unseen rows",
        ],
        rows,
    )


def controls() -> str:
    rows = []
    for name in BACO:
        colony = baco(name)
        iterations = math.ceil(colony["search"]["fitted"] / (5 * 20))
        # WAAC that winnows nothing at every iteration draws each colony at random.
        random = baco(
            name,
            "search.method=waac",
            "search.winnow_interval=1",
            "search.winnow_threshold=0",
            f"search.iterations={iterations}",
        )
        own, cells = 100 * of_repeats(colony, "penalised"), []
        for control in (random, baco(name, "search.alpha=0")):
            gains = own - 100 * of_repeats(control, "penalised")
            cells.append(f"{gains.mean():+.2f} ± {gains.std(ddof=1) / np.sqrt(len(gains)):.2f}")
        rows.append([name, f"{own.mean():.2f}", *cells])
    return markdown(["Data", "baco", "Gain over random subsets", "Gain over α = 0"], rows)


TABLES: list[Callable[[], str]] = [
    models,
    forests,
    winnowing,
    scans,
    genetic,
    colony,
    accuracy,
    controls,
]


def main() -> None:
    if not table("karthikeyan/externaltest.csv"):
        sys.exit(2)
    for make in TABLES:
        if make.__name__ in (sys.argv[1:] or [make.__name__]):
            text = make()
            print(f"\n{text}\n", flush=True)
            place = re.compile(rf"(<!-- {make.__name__} -->\n).*?(<!-- end -->)", re.DOTALL)
            page = place.sub(
                lambda found, text=text: f"{found[1]}\n{text}\n\n{found[2]}",
                PAGE.read_text("utf-8"),
            )
            PAGE.write_text(page, "utf-8")


if __name__ == "__main__":
    main()
