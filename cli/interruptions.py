"""Let a command that starts servers end in good order, however it is told to stop."""

import errno
import io
import signal
import sys
from types import FrameType
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


def treat_stop_signals_as_ctrl_c() -> None:
    """SIGTERM and SIGHUP then unwind the command, unless they are ignored, as under nohup."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for name in {"SIGTERM", "SIGHUP"} & signal.Signals.__members__.keys():
        if signal.getsignal(signal.Signals[name]) != signal.SIG_IGN:
            signal.signal(signal.Signals[name], _as_interrupt)
    if sys.platform != "win32":
        sys.stdout, sys.stderr = _outlasting_its_terminal(sys.stdout), _outlasting_its_terminal(sys.stderr)


def _as_interrupt(number: int, frame: FrameType | None) -> None:
    if callable(handler := signal.getsignal(signal.SIGINT)):
        handler(number, frame)


def _outlasting_its_terminal(stream: TextIO) -> TextIO:
    if not (stream and stream.isatty()):
        return stream
    terminal = io.BufferedWriter(_ClosableTerminal(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(terminal, stream.encoding, stream.errors, line_buffering=True)


class _ClosableTerminal(io.FileIO):
    """Drops what is written once its window is closed. The error would cost the reports, and give exit code 1."""

    def write(self, data: "ReadableBuffer", /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno != errno.EIO:
                raise
            return memoryview(data).nbytes
