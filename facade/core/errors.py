"""How the language refuses a program."""

from dataclasses import dataclass, field
from typing import TypeVar

_T = TypeVar("_T")


@dataclass(frozen=True, slots=True)
class Source:
    file: str
    line: int
    # Of inlined code, the calls that led to it, from the innermost. Equality ignores them.
    callers: tuple["Source", ...] = field(default=(), compare=False, repr=False)

    @property
    def chain(self) -> tuple["Source", ...]:
        """This line and its callers, each on its own."""
        return (Source(self.file, self.line), *self.callers) if self.callers else (self,)

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class RefusedError(Exception):
    """The input is not a program that we accept."""

    def __init__(self, cause: str, source: Source | None = None, quotation: str = "") -> None:
        super().__init__(cause)
        self.cause, self.source, self.quotation = cause, source, quotation

    def __str__(self) -> str:
        message = f"{self.source}: {self.cause}" if self.source else self.cause
        return f"{message}\n    {self.quotation}" if self.quotation else message


def require(condition: _T | None, source: Source | None, cause: str) -> _T:
    """Gives the condition back, so that one step looks a thing up and demands it."""
    if not condition:
        raise RefusedError(cause, source)
    return condition


def require_at_most(count: int, limit: int, what: str, source: Source | None) -> None:
    if count > limit:
        raise RefusedError(f"{count} {what}, where the limit is {limit}", source)
