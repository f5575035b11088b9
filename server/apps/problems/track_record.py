"""How the priors of resolved sparks compare with what happened."""

from dataclasses import dataclass
from typing import Self

from troth.server.apps.problems.analysis.reliability import MINIMUM_PAIRS, Bin, Pair
from troth.server.apps.problems.notebook import Notebook


@dataclass(frozen=True)
class TrackRecord:
    pairs: list[Pair]
    """Each spark's prior, and 1 if it worked."""

    @classmethod
    def of(cls, notebook: Notebook) -> Self | None:
        """None while there are too few to go by."""
        pairs = [(each["prior"], int(each["status"] == "worked")) for each in notebook.forecasts]
        return cls(pairs) if len(pairs) >= MINIMUM_PAIRS else None

    @property
    def sentence(self) -> str:
        whole = Bin.of(self.pairs)
        mean_prior, low, high = whole.mean_prior, whole.low, whole.high
        verdict = "run high" if mean_prior > high else "run low" if mean_prior < low else "fit that"
        return (
            f"Of {whole.count} resolved sparks, {whole.rate:.0%} worked (95% interval {low:.0%} to {high:.0%}). "
            f"Their priors, {mean_prior:.0%} on average, {verdict}."
        )
