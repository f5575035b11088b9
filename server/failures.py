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
    """A handler that waits has nothing to give. It is tried again when something that it read has changed."""


class Mistake(Exception):
    """An app's code did what it may not. The message is for the log, so it quotes no value."""

    def __init__(self, problem: str, at: str | None = None) -> None:
        super().__init__(problem)
        self.at = at
        """The file and line, where the traceback would not show them."""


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


def as_exception(error: BaseException) -> Exception:
    """For what an app's code raised on a thread. Handed to the event loop, a `SystemExit` would end the server."""
    if isinstance(error, Exception):
        return error
    mistake = Mistake(f"it raised {type(error).__name__}; to end a call, raise a Refusal")
    return mistake.with_traceback(error.__traceback__)
