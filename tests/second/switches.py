"""Which faults and dialects this process runs with. Looking up an unknown name raises KeyError."""

import time
from collections.abc import Iterable

from catalogue import DIALECTS, FAULTS, PRODUCTION, REPLICA_FAULTS

_faults = dict.fromkeys(FAULTS | REPLICA_FAULTS, False)
_dialects = dict.fromkeys(DIALECTS, False)


def turn_on(faults: Iterable[str], dialects: Iterable[str]) -> None:
    for switches, names in ((_faults, faults), (_dialects, dialects)):
        for name in names:
            if name not in switches:
                raise KeyError(name)
            switches[name] = True
    if dialect("production"):
        _dialects.update(dict.fromkeys(PRODUCTION, True))


def fault(name: str) -> bool:
    return _faults[name]


def dialect(name: str) -> bool:
    return _dialects[name]


def io_gap(seconds: float = 0.005) -> None:
    """Give a race or a torn write the window that a trip to a database would."""
    time.sleep(seconds)
