"""How the priors of resolved sparks compare with what happened."""

from dataclasses import dataclass
from typing import Self

from troth.server.apps.problems.analysis.reliability import MINIMUM_PAIRS, Bin, Pair, reliability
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
    def bins(self) -> list[Bin]:
        return reliability(self.pairs)

    @property
    def summary(self) -> str:
        """The whole, and then each group that errs otherwise, which the average would hide."""
        whole = Bin.of(self.pairs)
        verdict = _error_of(whole)
        exceptions = (
            f" Those of {each.priors} {error}: {each.rate:.0%} of {each.count} worked."
            for each in self.bins
            if (error := _error_of(each)) and error != verdict
        )
        return (
            f"Of {whole.count} resolved sparks, {whole.rate:.0%} worked "
            f"(95% interval {whole.low:.0%} to {whole.high:.0%}). "
            f"Their priors, {whole.mean_prior:.0%} on average, {verdict or 'fit that'}.{''.join(exceptions)}"
        )


def _error_of(group: Bin) -> str | None:
    return "run high" if group.mean_prior > group.high else "run low" if group.mean_prior < group.low else None
