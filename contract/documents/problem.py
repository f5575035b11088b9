"""What can be wrong with a payload, or with a contract."""

from dataclasses import dataclass

from troth.contract.documents.values import Location, path_text


class ContractError(Exception):
    """A contract cannot be loaded, or has nothing of the name that was asked for."""


@dataclass(frozen=True, slots=True)
class Problem:
    """One broken rule. The message says what to do about it, and never repeats the value."""

    location: Location
    rule: str
    message: str

    @property
    def path(self) -> str:
        return path_text(self.location)

    def __str__(self) -> str:
        return f"{self.path}: {self.message} [{self.rule}]"
