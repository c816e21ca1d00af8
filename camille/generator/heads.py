"""What the binder leaves at each label with a claim. No loop is counted until someone asks."""

import functools
from typing import NamedTuple

from facade.core.model import Label
from facade.loops import Loop, loops_of
from facade.verifier.findings import VerifiedFunction


class Heads:
    """Of one function, or of one copy of a body that is `level` deep in inline ones."""

    def __init__(self, function: VerifiedFunction, level: int, is_own: bool) -> None:
        self.level = level
        self._function = function
        self._is_own = is_own

    def at(self, label: Label) -> "Head":
        return Head(self, label.name)

    @functools.cached_property
    def loops(self) -> dict[str, Loop]:
        return loops_of(self._function, has_constants=self._is_own)


class Head(NamedTuple):
    heads: Heads
    label: str

    @property
    def loop(self) -> Loop | None:
        return self.heads.loops.get(self.label)

    @property
    def share(self) -> "tuple[Head, int] | None":
        share = self.loop.share if self.loop else None
        return (Head(self.heads, share[0]), share[1]) if share else None
