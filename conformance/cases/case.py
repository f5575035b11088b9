"""One variant of a check."""

from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


@dataclass(frozen=True)
class Case(Generic[T_co]):
    """A case with `parts` tries them all in one request. They run singly only to narrow down a failure."""

    label: str
    value: T_co
    parts: "tuple[Case[T_co], ...]" = ()


def named(**values: T) -> list[Case[T]]:
    return [Case(label.replace("_", " "), value) for label, value in values.items()]
