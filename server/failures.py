"""The ways in which a call, or the server itself, does not go ahead."""

from troth.contract.format.manifest import FORBIDDEN


class Refusal(Exception):
    """Ends a call with one of its contract's error codes, and rolls its transaction back."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code)
        self.code, self.message = code, message


class Denial(Refusal):
    """The caller may not make this call. `reason` is for the audit log."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(FORBIDDEN, message)
        self.reason = reason


class NotYet(Exception):
    """A handler that waits has nothing to give. It is tried again after the next commit."""


class SetupError(Exception):
    """The server cannot start as asked. The message is one line for the operator."""


class StoreError(Exception):
    """The store could not do a transaction. `cause` may quote a value, so only `code` goes into a log."""

    def __init__(self, store: str, code: str, cause: str) -> None:
        super().__init__(f"Cannot use the store {store}: {cause}.")
        self.cause = cause
        self.code = code
        """Such as SQLITE_FULL, or PostgreSQL's 53100."""


class KeyTooLong(StoreError):
    """The engine cannot index an id or a key of this length, so a resend would fail too."""
