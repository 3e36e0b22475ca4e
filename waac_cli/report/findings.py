"""The result in sentences and headline numbers. Only the stored verdicts pass judgement."""

from typing import NamedTuple

from waac_cli.report.contents import ROW_NAMES, Run
from waac_cli.report.tables import MOST_ROWS, confidence, heading
from waac_cli.wording import METRIC_NAMES, assignments, counted, figure


class Headline(NamedTuple):
    name: str
    value: str
    detail: str


def opening(run: Run) -> str:
    summary, size = run.summary, len(run.summary["descriptors"])
    pool = counted(summary["pool"], "descriptor")
    classes = f"{len(run.classes)} classes of " if run.classes else ""
    sentences = [
        f"This {run.model_name} model ({assignments(summary['parameters'])}) of {run.target} uses "
        f"{f'{size:,} of {pool}' if run.selects else f'the whole pool of {pool}'}, and was fitted "
        f"on {classes}"
        f"{counted(run.statistics['train']['n'], 'compound')}."
    ]
    if "external" in run.statistics:
        sentences.append(_beside_baselines(run))
    elif not run.validation.get("nested"):
        sentences.append(
            "No external compounds tested it; waac validate tests the whole procedure by nested "
            "cross-validation."
        )
    sentences.append(
        f"The objective, {run.metric_name} {figure(summary['objective']['score'])}, is the "
        "search's own score, and so optimistic."
    )
    if run.logarithmic:
        sentences.append(
            "Statistics and figures are on the log₁₀ scale; predictions.csv has the original unit."
        )
    return " ".join(sentences)


def _beside_baselines(run: Run) -> str:
    key, external = run.headline, run.statistics["external"]
    name, trivial = run.trivial_baseline
    others = []
    if run.n_repeats > 1:
        score = run.statistics["external_consensus"][key]
        others.append(f"{figure(score)} for the consensus of {run.n_repeats} repeats")
    if run.selects and (whole := run.summary["baselines"].get("all_descriptors")):
        others.append(f"{figure(whole['external'][key])} for the same model on all descriptors")
    last = f"{figure(trivial['external'][key])} for {name}"
    return (
        f"On {counted(external['n'], 'external compound')}, which played no part in building it, "
        f"its {METRIC_NAMES[key]} is {figure(external[key])}, against "
        f"{', '.join(others) + ' and ' if others else ''}{last}."
    )


def headlines(run: Run) -> list[Headline]:
    source, statistics = ROW_NAMES[run.fairest], run.statistics[run.fairest]
    if run.fairest != "external" and (nested := run.validation.get("nested")):
        source, statistics = "Nested cross-validation", nested["statistics"]
    result = []
    for key in ("balanced_accuracy", "mcc", "roc_auc") if run.classes else ("rmse", "r2"):
        ends = confidence(statistics, key)
        detail = f"{source}, n\xa0=\xa0{statistics['n']:,}" + (f"\n95% CI {ends}" if ends else "")
        detail += ", and so optimistic" * statistics.get("after_selection", False)
        result.append(Headline(heading(key), figure(statistics[key]), detail))
    if (interval := run.summary["interval"])["half_width"] is not None:
        covered = statistics.get("interval_coverage")
        detail = "" if covered is None else f"Covers {covered:.1%} of the external compounds"
        name = f"{interval['level']:.0%} prediction interval"
        result.append(Headline(name, f"± {figure(interval['half_width'])}", detail))
    size = f"{len(run.summary['descriptors']):,}"
    return [*result, Headline("Descriptors", size, f"From a pool of {run.summary['pool']:,}")]


def domain(run: Run) -> str:
    limit = run.summary["domain"]["limit"]
    if not (external := run.statistics.get("external")):
        beyond = run.rows["train"].distance > limit
        return f"Training compounds outside the domain: {beyond.sum():,} of {len(beyond):,}."
    key = "accuracy" if run.classes else "rmse"
    inside, outside = external["in_domain"], external["out_of_domain"]
    if not outside["n"] or not inside["n"]:
        return f"Every external compound lies {'inside' if inside['n'] else 'outside'} the domain."
    return (
        f"Inside the domain, the {METRIC_NAMES[key]} is {figure(inside[key])} on "
        f"{counted(inside['n'], 'external compound')}; outside, it is {figure(outside[key])} on "
        f"{outside['n']:,}."
    )


def interval(run: Run) -> str:
    about = run.summary["interval"]
    if (width := about["half_width"]) is None:
        return f"There is no prediction interval: {about['why_none']}." if about["why_none"] else ""
    factor = f" (a factor of {10 ** min(width, 300):.3g} either way)" if run.logarithmic else ""
    return (
        f"The {about['level']:.0%} prediction interval is ± {figure(width)}{factor}, calibrated by "
        f"split conformal prediction on {counted(about['residuals'], 'residual')} of compounds "
        "that the search behind them never saw. The level holds on average over compounds like "
        "the training ones, not for each compound or outside the domain."
    )


def equation(run: Run) -> list[tuple[str, str]]:
    """Signed numbers, each with its descriptor. Empty without an equation that fits a page."""
    about = run.summary["insight"].get("equation")
    if not about or len(about["coefficients"]) > MOST_ROWS:
        return []
    # Correlated terms cancel, so fewer digits would change the predictions.
    return [(f"{about['intercept']:.7g}".replace("-", "−"), "")] + [
        (f"{'−' if slope < 0 else '+'} {abs(slope):.7g}", name)
        for name, slope in about["coefficients"].items()
    ]
