"""Decide under which check a violation is reported, so that each cause is reported once and hides no other."""

from dataclasses import dataclass

from troth.conformance.findings import Sign, Symptom, Violation


@dataclass(frozen=True)
class Origin:
    """The check that met a violation."""

    check_id: str
    tool: str
    scope: frozenset[str]
    """The collections that it is about. A tool that declares none is a scope by itself."""
    rests_on_guess: bool = False

    @property
    def guarantee(self) -> str:
        return self.check_id.partition("/")[0]

    def bears_on(self, other: "Origin") -> bool:
        """Whether a failure here can account for one there. A guess can only warn, so it must hide no failure."""
        return bool(self.scope & other.scope) and (other.rests_on_guess or not self.rests_on_guess)


class Blame:
    """The failures of a run so far. A baseline plays no part here, so the same checks fail with it or without."""

    def __init__(self) -> None:
        self._failures: list[tuple[Origin, Violation]] = []
        self._finished: set[tuple[str, str]] = set()
        self._blocked: list[Origin] = []

    def record(self, origin: Origin, violations: list[Violation]) -> None:
        """Note that a check has finished, with the violations that it reports."""
        self._finished.add((origin.check_id, origin.tool))
        self._failures += [(origin, each) for each in violations]

    def symptoms(self, origin: Origin) -> dict[Symptom | None, str]:
        """Those that are reported already, as far as they bear on this check, each with the check that does."""
        found: dict[Symptom | None, str] = {}
        for other, violation in self._failures:
            if symptom := violation.symptom:
                counts_anywhere = symptom.sign.is_server_wide and (origin.rests_on_guess or not other.rests_on_guess)
                if counts_anywhere or other.bears_on(origin):
                    found.setdefault(symptom, other.check_id)
                    if symptom.sign is Sign.RACE:
                        # A race of one tool's shows among the calls of all.
                        found.setdefault(Symptom(Sign.RACE), other.check_id)
        return found

    def reported_by(self, origin: Origin, violation: Violation) -> str | None:
        """The failed check that accounts for this violation, if one does so far."""
        if reporter := self.symptoms(origin).get(violation.symptom):
            return reporter
        # Where a read changes what is stored, no other check can trust what it sees.
        if reporter := self.symptoms(origin).get(Symptom(Sign.READ_WRITES)):
            return reporter
        if not self.has_other_suspects(origin, violation):
            return None
        tool = violation.symptom.tool if violation.symptom else None
        for other, failure in self._failures:
            guarantee = failure.guarantee or other.guarantee
            # Each tool validates its own input.
            is_same_input = guarantee != "input" or tool in (None, other.tool)
            if guarantee in violation.explained_by and other.bears_on(origin) and is_same_input:
                return other.check_id
        return None

    def has_other_suspects(self, origin: Origin, violation: Violation) -> bool:
        """Whether a check of another guarantee could account for it, which is known only when they have all run."""
        is_elsewhere = origin.guarantee not in violation.explained_by
        return bool(violation.explained_by) and (is_elsewhere or violation.may_be_aftermath)

    @property
    def failed_guarantees(self) -> set[str]:
        return {each.guarantee or origin.guarantee for origin, each in self._failures if not origin.rests_on_guess}

    def has_run(self, check_id: str, tool: str) -> bool:
        return (check_id, tool) in self._finished

    def has_failed(self, check_id: str) -> bool:
        return any(origin.check_id == check_id for origin, _ in self._failures)

    def blocks(self, origin: Origin, foundation: str) -> bool:
        """Whether the check that this one builds on has failed, or was blocked itself. If so, this one is noted too."""
        on_this_tool = self.has_run(foundation, origin.tool)
        for other in (*(each for each, _ in self._failures), *self._blocked):
            if (
                other.check_id == foundation
                and other.bears_on(origin)
                and (other.tool == origin.tool or not on_this_tool)
            ):
                self._blocked.append(origin)
                return True
        return False
