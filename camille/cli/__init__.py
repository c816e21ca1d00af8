"""The command line: a thin layer over the Python API. `app` has the table of commands."""

import gc
import io
import signal
import sys
from collections.abc import Sequence
from types import FrameType

_INTERRUPTED = 130  # as a shell reports SIGINT


class _Ended(BaseException):
    """By the signal that is its argument."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Gives the exit status. Without `arguments`, the process is ours."""
    if arguments is None:
        arguments = sys.argv[1:]
        _take_over_process()
    try:
        from camille.cli.app import run

        return run(arguments)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except _Ended as ended:
        signal.raise_signal(*ended.args)
        raise


def _take_over_process() -> None:
    gc.set_threshold(50_000, 20, 20)  # importing and compiling make many objects, and few cycles
    sys.stdin = sys.stdin or io.StringIO()  # which is None if it is closed
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace", newline=None)
    for number in (signal.SIGHUP, signal.SIGTERM):
        if signal.getsignal(number) == signal.SIG_DFL:  # nohup has SIGHUP ignored
            signal.signal(number, _unwind)


def _unwind(number: int, frame: FrameType | None) -> None:
    """As for Ctrl-C, the card is reset and nothing is left behind. Then the signal ends us."""
    signal.signal(number, signal.SIG_DFL)
    raise _Ended(number)
