"""The command line: a thin layer over the Python API.

Its modules import the compiler and the emulator only once a command runs.
"""

import sys
from collections.abc import Sequence

_INTERRUPTED = 130  # as a shell reports SIGINT


def main(arguments: Sequence[str] | None = None) -> int:
    """Gives the exit status."""
    try:
        from camille.cli.app import run

        return run(sys.argv[1:] if arguments is None else arguments)
    except KeyboardInterrupt:
        return _INTERRUPTED
