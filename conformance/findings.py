"""How a check ends, other than by passing."""

from collections.abc import Collection

from troth.conformance.calls import Call
from troth.conformance.client.replica import Replica
from troth.contract.documents.values import Json, JsonObject


class Finding(Exception):
    """`expected` and `actual` are shown side by side, and hold only this run's own data."""

    def __init__(self, message: str, expected: Json = None, actual: Json = None) -> None:
        super().__init__(message)
        self.message, self.expected, self.actual = message, expected, actual
        self.scenario: JsonObject | None = None


class Breach(Finding):
    """The target broke its contract.

    owners: the guarantees whose fault this symptom would be. If one of them fails, it is reported there alone.
    cause: breaches that share one are reported once.
    suspect: someone else's write would look the same, so it counts only if it recurs while the store is quiet.
    """

    def __init__(
        self,
        message: str,
        expected: Json = None,
        actual: Json = None,
        *,
        owners: Collection[str] = (),
        cause: str | None = None,
        suspect: bool = False,
    ) -> None:
        super().__init__(message, expected, actual)
        self.owners, self.cause, self.suspect = owners, cause, suspect


class Caution(Finding):
    """Lawful or harmless, but an implementer should know."""


class Undecided(Finding):
    """The check could not run, or could not tell."""


class Interference(Undecided):
    def __init__(self) -> None:
        super().__init__("someone else kept writing meanwhile")


class Crashed(Exception):
    """A server that the suite started has exited by itself."""

    def __init__(self, call: Call, replica: Replica) -> None:
        assert replica.process
        self.call, self.replica, self.how = call, replica, replica.process.last_words()
        super().__init__(self.how)
