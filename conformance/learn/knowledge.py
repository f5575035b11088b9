"""What the experiments have shown, as it grows."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from troth.conformance.findings import own_fault
from troth.conformance.learn.offers import Offer
from troth.conformance.learn.specimens import Collection, NotUnderstood
from troth.conformance.learn.survey import Survey


@dataclass
class Knowledge:
    """What the experiments have shown."""

    offers: list[Offer]
    surveys: dict[Collection, Survey] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)
    """Why an offer was not understood, by its label."""
    is_durable: bool = False
    fault: str | None = None
    """One of Troth's own."""

    @contextmanager
    def own_faults_noted(self) -> Iterator[None]:
        """A server may answer in any way at all, and what trips up one experiment need not end the others."""
        try:
            yield
        except (LookupError, TypeError, ValueError, AttributeError, AssertionError) as error:
            self.fault = own_fault(error)
            raise NotUnderstood(self.fault.rstrip(".")) from error
