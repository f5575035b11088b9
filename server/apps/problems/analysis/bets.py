"""Where each id of a ledger stands, once all its lines are taken together."""

from dataclasses import dataclass, field
from enum import StrEnum

from troth.server.apps.problems.analysis.ledger import AMENDED, RELABEL, SCORES, UNSCORED, Entry, Ledger


class Standing(StrEnum):
    SCORED = "scored"
    IN_FLIGHT = "inFlight"
    UNSCORED = "unscored"
    WITHDRAWN = "withdrawn"
    NO_PRIOR = "noPrior"
    UNKNOWN = "unknownOutcome"


@dataclass(frozen=True, slots=True)
class Bet:
    id: str
    entries: list[Entry] = field(default_factory=list)

    @property
    def _since_amended(self) -> list[Entry]:
        """A bet that is amended before it runs starts afresh with its next registration."""
        start, is_amended = 0, False
        for index, each in enumerate(self.entries):
            if is_amended and each.registers:
                start, is_amended = index, False
            is_amended |= each.outcome == AMENDED
        return self.entries[start:]

    @property
    def registration(self) -> Entry | None:
        """The first, which says what was promised before anything was known."""
        return next((each for each in self._since_amended if each.registers), None)

    @property
    def forecast(self) -> Entry | None:
        """The last line with a prior."""
        return next((each for each in reversed(self.entries) if each.prior is not None), None)

    @property
    def verdict(self) -> Entry | None:
        """The last line that gives a verdict or withdraws one."""
        return next((each for each in reversed(self.entries) if each.outcome in (*SCORES, RELABEL)), None)

    @property
    def claim_type(self) -> str:
        return next((each.claim_type for each in reversed(self.entries) if each.claim_type), "")

    @property
    def standing(self) -> Standing:
        if verdict := self.verdict:
            if verdict.outcome == RELABEL:
                return Standing.WITHDRAWN
            return Standing.SCORED if self.forecast else Standing.NO_PRIOR
        if any(each.outcome in UNSCORED for each in self._since_amended):
            return Standing.UNSCORED
        if any(each.unknown_words.keys() & {"outcome", "status"} for each in self.entries):
            return Standing.UNKNOWN
        return Standing.IN_FLIGHT


def bets_of(ledger: Ledger) -> list[Bet]:
    """In the order in which their ids first appear."""
    bets: dict[str, Bet] = {}
    for entry in ledger.entries:
        bets.setdefault(entry.id, Bet(entry.id)).entries.append(entry)
    return list(bets.values())
