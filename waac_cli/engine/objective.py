"""The search's own score of a candidate on fixed folds, computed once."""

import time

import numpy as np

from waac_cli.engine.team import Team
from waac_cli.models.base import Model
from waac_cli.models.folds import Folds
from waac_cli.search.base import Candidates
from waac_cli.validation.metrics import Metric

CACHE_BYTES = 40_000_000  # past this the cache starts afresh, which costs time only
ENTRY_BYTES = 120  # beside the key itself
OUTPUT_CELLS = 2_000_000  # held at a time by one thread


class Objective:
    def __init__(
        self, model: Model, folds: Folds, metric: Metric, size_penalty: float, spare_bytes: int
    ) -> None:
        self.model, self.folds, self.metric, self.size_penalty = model, folds, metric, size_penalty
        self.scorer = model.prepare(folds, spare_bytes)
        self.observed = folds.validated_target
        self.n_rows = folds.fewest_training_rows
        self.cache: dict[bytes, float] = {}
        self.fitted = 0
        self.unconverged = 0
        self.seconds_each = np.inf  # of the latest fits

    def effective(self, candidates: Candidates, sizes: np.ndarray | None = None) -> Candidates:
        sizes = candidates.subsets.sum(axis=1) if sizes is None else sizes
        values = self.model.effective(candidates.values, sizes, self.n_rows)
        return Candidates(candidates.subsets, values)

    def penalised(self, scores: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        return self.metric.penalised(scores, sizes, self.size_penalty)

    def fitness(self, losses: np.ndarray) -> np.ndarray:
        return self.metric.fitness(losses, self.observed)

    def compute(self, subsets: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Scores without the cache. NaN stands for a fit that did not converge."""
        if from_errors := self.metric.from_squared_errors:
            return from_errors(self.scorer.squared_errors(subsets, values), self.observed)
        return self.metric.score(self.observed, self.scorer.outputs(subsets, values))

    @staticmethod
    def keys(effective: Candidates) -> list[bytes]:
        bits = np.packbits(effective.subsets, axis=1)
        values = np.ascontiguousarray(effective.values, np.float64).view(np.uint8)
        both = np.concatenate([bits, values], axis=1)
        return list(both.view(f"V{both.shape[1]}")[:, 0].tolist())

    def try_scores(
        self, effective: Candidates, team: Team, deadline: float = np.inf
    ) -> np.ndarray | None:
        """Every score; or None if the deadline or a stop came first, with the cache the richer."""
        keys, cache = self.keys(effective), self.cache
        if len(cache) * (len(keys[0]) + ENTRY_BYTES) > CACHE_BYTES:
            cache = self.cache = {key: cache[key] for key in keys if key in cache}
        if new := {key: row for row, key in enumerate(keys) if key not in cache}:
            new_keys, rows = list(new), np.fromiter(new.values(), np.intp, len(new))
            subsets, values = effective.subsets[rows], effective.values[rows]
            chunks: list[list[float]] = []

            def score(part: slice) -> None:
                began = time.perf_counter()
                scores = self.compute(subsets[part], values[part]).tolist()
                self.seconds_each = (time.perf_counter() - began) / len(scores)
                cache.update(zip(new_keys[part], scores, strict=True))
                chunks.append(scores)

            most = OUTPUT_CELLS // (len(self.observed) * self.folds.n_outputs**2)
            team.share(score, len(rows), self.seconds_each, most, deadline)
            done = [score for chunk in chunks for score in chunk]
            self.fitted += len(done)
            self.unconverged += sum(score != score for score in done)
            if len(done) < len(rows):
                return None
        return np.fromiter(map(cache.__getitem__, keys), float, len(keys))

    def scores(self, candidates: Candidates, team: Team) -> np.ndarray:
        while (scores := self.try_scores(self.effective(candidates), team)) is None:
            team.raise_if_stopped()
        return scores
