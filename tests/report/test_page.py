import base64
import json
import re
import warnings
from concurrent.futures import ThreadPoolExecutor
from html import unescape

import matplotlib as mpl
import pytest
from matplotlib.font_manager import fontManager
from PIL import Image

from waac_cli.errors import InputError
from waac_cli.report import findings, methods, page
from waac_cli.report.contents import Run
from waac_cli.report.page import write_report
from waac_cli.report.plots import PLOTS
from waac_cli.store.folder import FIGURES
from waac_cli.wording import figure


def html_of(folder):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        write_report(folder)
    return (folder / "report.html").read_text(encoding="utf-8")


def text_of(html):
    return unescape(re.sub(r"<[^>]*>", "", html[html.index("<body>") :])).strip()


def drawn(folder):
    return {path.stem for path in (folder / "plots").glob("*.png")}


@pytest.fixture(scope="module")
def html(regression):
    return html_of(regression)


@pytest.fixture
def one_plot(monkeypatch):
    monkeypatch.setattr(page, "PLOTS", {name: PLOTS[name] for name in ("residuals", "scan")})


def test_every_figure_is_one_that_a_run_folder_knows():
    assert set(PLOTS) == set(FIGURES)


def test_the_page_is_one_file_with_every_figure(regression, html):
    assert drawn(regression) == set(FIGURES) - {"confusion", "roc"}
    assert html.count("<img") == len(drawn(regression))
    assert all(link.startswith(("data:", "#")) for link in re.findall('(?:src|href)="(.*?)"', html))
    assert "<script" not in html
    with Image.open(regression / "plots/predicted.png") as image:
        assert round(image.info["dpi"][0]) == 300
        assert image.width == 1050


def test_the_page_quotes_the_stored_results(regression, html):
    text, summary = text_of(html), regression.summary()
    external = summary["statistics"]["external"]
    assert summary["verdict"]["text"] in text
    assert regression.read_json("validation.json")["verdict"]["text"] in text
    assert " to ".join(map(figure, external["confidence_95"]["rmse"])) in text
    assert figure(external["q2_f3"]) in text
    assert f"{figure(summary['objective']['score'])}, is the search's own score" in text
    assert "log₁₀ <i>y =" in text


def test_users_text_shows_as_typed(regression, html):
    assert "<b>" not in html
    assert "<i>" not in html
    summary = regression.summary()
    assert "=sum" in summary["descriptors"]
    assert "'=sum" not in text_of(html)
    for name in summary["descriptors"] + summary["statistics"]["train"]["outliers"]:
        assert name in text_of(html)


def test_the_printed_equation_gives_the_predictions(regression):
    run, dataset = Run(regression), regression.dataset()
    values = {"": 1} | dict(zip(dataset.names, dataset.x[dataset.training].T, strict=True))
    total = sum(
        float(number.replace("−", "-").replace(" ", "")) * values[name]
        for number, name in findings.equation(run)
    )
    assert total == pytest.approx(run.rows["train"].predicted, abs=1e-5)


def test_a_classifier_with_one_repeat_and_one_descriptor(classification):
    text = text_of(html_of(classification))
    expected = {"confusion", "roc", "domain", "importance", "convergence", "nested"}
    assert drawn(classification) - {"parameters"} == expected
    assert "007" in text
    assert "Consensus" not in text
    assert "Golbraikh" not in text


def test_noise_is_never_called_predictive_and_warnings_come_first(noise, copy_of):
    folder = copy_of(noise)
    summary = folder.summary() | {"warnings": ["Nearly a copy of the target: <u>."]}
    (folder / "summary.json").write_text(json.dumps(summary))
    text = text_of(html_of(folder))
    assert text.startswith("Warning. Nearly a copy of the target: <u>.")
    assert summary["verdict"]["predictive"] is False
    assert not re.search(r"(?<!not )predictive", text, re.IGNORECASE)
    assert not drawn(folder) & {"convergence", "frequency", "scan", "nested"}


def test_a_disagreement_between_the_verdicts_is_stated(regression, copy_of, monkeypatch):
    folder = copy_of(regression)
    monkeypatch.setattr(page, "PLOTS", {})
    for name, predictive in (("summary.json", True), ("validation.json", False)):
        verdict = {"predictive": predictive, "text": name}
        (folder / name).write_text(json.dumps(folder.read_json(name) | {"verdict": verdict}))
    assert "The two verdicts disagree" in html_of(folder)


def test_methods_follow_the_settings(regression, noise):
    searched, plain = (" ".join(methods.methods(Run(f)).values()) for f in (regression, noise))
    assert "ants 12, iterations 4, winnow interval 2" in searched
    assert "2 outer folds" in searched
    assert "No descriptors were selected" in plain
    assert "external" not in plain


def test_the_callers_style_is_neither_used_nor_changed(noise, copy_of, one_plot):
    folder = copy_of(noise)
    with mpl.rc_context({"figure.facecolor": "black", "text.usetex": True}):
        before = repr(mpl.rcParams)
        with ThreadPoolExecutor(1) as thread:
            thread.submit(write_report, folder).result()
        assert repr(mpl.rcParams) == before
    with Image.open(folder / "plots/residuals.png") as image:
        assert image.getpixel((0, 0)) == (255, 255, 255)


def test_no_figure_is_left_out_of_date(noise, copy_of, one_plot):
    folder = copy_of(noise)
    write_report(folder, vector=True)
    (folder / "plots/residuals.pdf").write_text("old")
    (folder / "plots/scan.png").write_text("of a scan.csv that is gone")
    write_report(folder)
    assert (folder / "plots/residuals.pdf").read_bytes().startswith(b"%PDF")
    assert "Observed &lt;i&gt;y" in (folder / "plots/residuals.svg").read_text(encoding="utf-8")
    assert not (folder / "plots/scan.png").exists()


def test_a_damaged_table_is_named(noise, copy_of):
    folder = copy_of(noise)
    (folder / "predictions.csv").write_text("id,set\na,train\n")
    with pytest.raises(InputError, match=r"predictions\.csv is damaged"):
        write_report(folder)


def test_a_name_that_no_font_has_is_left_to_the_browser(noise, copy_of, one_plot, monkeypatch):
    folder = copy_of(noise)
    (folder / "summary.json").write_text(json.dumps(folder.summary() | {"target": "活性"}))
    own = [entry for entry in fontManager.ttflist if entry.name.startswith(("DejaVu", "Last"))]
    monkeypatch.setattr(fontManager, "ttflist", own)
    html = html_of(folder)
    svg = base64.b64decode(re.search('image/svg\\+xml;base64,(.*?)"', html)[1]).decode()
    assert "Observed 活性" in svg
    assert "PNG files show boxes" in html
