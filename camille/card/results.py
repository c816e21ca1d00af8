"""What a card gives back, and what it may raise instead."""

import itertools
from dataclasses import dataclass, field

from camille.loader.errors import CardSilentError
from emulator import BuildError, ImageError, PowerLostError, ViolationError
from facade.core.errors import RefusedError, Source
from facade.operations.traps import Trap
from firmware.rom.toolchain import ToolchainError

# By whose fault it is: that of the input or the machine, or that of the card.
REFUSALS = (RefusedError, ImageError, BuildError, ToolchainError)
CARD_FAILURES = (CardSilentError, PowerLostError, ViolationError)


@dataclass(frozen=True)
class TrapReport:
    kind: Trap
    source: Source | None
    calls: tuple[Source, ...] = ()  # the lines that led there, from the innermost
    has_all_calls: bool = True  # false if the card could not keep the outermost

    def __str__(self) -> str:
        return f"{self.kind.value} at {self.source}" if self.source else self.kind.value

    def with_calls(self) -> str:
        """As text of several lines."""
        lines = [str(self)]
        for call, repeats in itertools.groupby(self.calls):
            count = len(list(repeats))
            lines.append(f"    called from {call}" + f" ({count} times)" * (count > 1))
        return "\n".join(lines + ["    and from calls that are lost"] * (not self.has_all_calls))


@dataclass(frozen=True)
class CallResult:
    result: int | bytes | None
    cycles: int  # from CALL to RET, with every check
    code_bytes: int  # of the whole extension
    trap: TrapReport | None = None
    arrays: dict[int, bytes] = field(default_factory=dict)  # by position, those that it may write
    debug: bytes = b""


@dataclass(frozen=True)
class Response:
    data: bytes
    sw: int
    cycles: int  # of the application's handler
    debug: bytes = b""
