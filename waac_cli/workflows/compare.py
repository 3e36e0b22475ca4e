"""`waac compare`: runs side by side."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from waac_cli.store.folder import RunFolder

SHOWN = (
    "task", "model", "method", "descriptors", "parameters", "objective", "statistics", "search",
)  # fmt: skip


def compare(folders: Sequence[RunFolder]) -> dict[str, Any]:
    summaries = [folder.summary() for folder in folders]
    counts = Counter(name for summary in summaries for name in summary["descriptors"])
    judged_on = set()
    for folder in folders:
        dataset = folder.dataset()
        rows = dataset.external
        judged_on.add(
            (dataset.schema.target, *dataset.ids[rows].tolist(), dataset.y[rows].tobytes())
        )
    return {
        "runs": [
            {"run": str(folder)} | {key: summary[key] for key in SHOWN}
            for folder, summary in zip(folders, summaries, strict=True)
        ],
        "same_external_rows": len(judged_on) == 1,
        "shared_descriptors": [name for name, count in counts.items() if count == len(folders)],
        "descriptor_counts": dict(counts.most_common()),
    }
