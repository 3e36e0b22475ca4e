from itertools import combinations, product

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from sklearn import metrics

from waac_cli.errors import InputError
from waac_cli.report import canvas, lettering
from waac_cli.report.comparison import draw_comparison
from waac_cli.report.contents import Run
from waac_cli.report.plots import classes, compounds, scan, search
from waac_cli.store import files


@pytest.fixture
def style():
    with canvas.styled([]):
        yield


def test_plotted_rows_give_the_summarys_statistics(regression, classification):
    run = Run(regression)
    for key, rows in run.rows.items():
        assert np.sqrt(np.mean(rows.residuals**2)) == pytest.approx(run.statistics[key]["rmse"])
    run = Run(classification)
    rows = run.rows["external"]
    counts = metrics.confusion_matrix(rows.observed, rows.outputs.argmax(axis=1))
    assert counts.tolist() == run.statistics["external"]["confusion_matrix"]


def test_the_roc_curve_matches_scikit_learn_with_ties():
    rng = np.random.default_rng(0)
    members, outputs = rng.random(60) < 0.4, rng.random(60).round(1)
    expected = metrics.roc_curve(members, outputs, drop_intermediate=False)[:2]
    np.testing.assert_allclose(classes.roc_curve(members, outputs), expected)


def test_steps_break_between_phases_and_drop_idle_points():
    y, phase = np.array([5.0, 5, 4, 4, 4, 6, 6]), np.array([1, 1, 1, 1, 1, 2, 2])
    x, kept = search.steps(np.arange(7.0), y, phase)
    np.testing.assert_array_equal(x, [0, 2, 4, np.nan, 5, 6])
    np.testing.assert_array_equal(kept, [5, 4, 4, np.nan, 6, 6])


def test_a_wild_prediction_is_marked_and_sets_no_scale(noise, style):
    run = Run(noise)
    run.rows["train"].outputs[:2, 0] = 1e12, np.inf
    for draw in (compounds.predicted, compounds.residuals, compounds.domain):
        plot = draw(run)
        assert plot.figure.axes[0].get_ylim()[1] < 20
        assert "beyond the scale" in plot.caption


def test_names_of_close_points_do_not_overlap(style):
    figure, (axes,) = canvas.panels()
    points = 0.5 + 0.01 * np.random.default_rng(0).normal(size=(8, 2))
    canvas.name_points(axes, points, [f"Compound WM-{k}" for k in range(8)], points)
    renderer = FigureCanvasAgg(figure).get_renderer()
    boxes = [text.get_window_extent(renderer) for text in axes.texts]
    assert len(boxes) >= 2
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_a_long_name_keeps_both_ends():
    short = lettering.fitted("start" + "x" * 500 + "end\n1", 1.2)
    assert short.startswith("start")
    assert short.endswith("end 1")
    assert lettering.width(short) <= 1.2


@pytest.mark.parametrize(("sizes", "panels"), [((9,), 1), ((4, 3), 3), ((7, 6, 5), 9)])
def test_a_scan_survives_exploding_scores(regression, copy_of, style, sizes, panels):
    run, names = Run(copy_of(regression)), "abc"[: len(sizes)]
    run.summary["parameters"] = dict.fromkeys(names, 1)
    rows = list(product(["selected", "all"], *map(range, sizes)))
    score = np.linspace(0.5, 1, len(rows))
    score[-3:] = 1e9, np.inf, np.nan
    columns = dict(zip(["descriptors", *names], zip(*rows, strict=True), strict=True))
    files.write_table(run.folder / "scan.csv", columns | {"score": score})
    plot = scan.scan(run)
    assert len(plot.figure.axes) == panels
    assert plot.figure.axes[-1].get_ylim()[1] < 2  # the line plot, or the colour bar
    assert "is the final model" in plot.caption


def test_runs_of_different_tasks_compare(regression, classification, noise, tmp_path):
    draw_comparison([regression, classification, noise], tmp_path / "runs.SVG")
    svg = (tmp_path / "runs.SVG").read_text(encoding="utf-8")
    for text in ("RMSE", "Balanced accuracy", "no external rows", "&lt;b&gt;", "noise0"):
        assert text in svg


def test_an_unknown_format_is_refused(noise, tmp_path):
    with pytest.raises(InputError, match=r"\.png, \.svg or \.pdf"):
        draw_comparison([noise], tmp_path / "runs.jpg")
    assert not list(tmp_path.iterdir())
