"""What a card gives back."""

from dataclasses import dataclass, field

from facade.errors import Source
from facade.types import Trap


@dataclass(frozen=True)
class TrapReport:
    kind: Trap
    source: Source | None

    def __str__(self) -> str:
        return f"{self.kind.value} at {self.source}" if self.source else self.kind.value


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
