"""Stops work on a module as soon as it cannot fit, or asks for far more than one that does."""

from dataclasses import dataclass

from facade.core.errors import RefusedError, Source

# Many times what a full card takes. Most of the excess would be dead code and copies.
MOST_OPERATIONS = 1_000_000
MOST_STEPS = 5_000_000

# Code that only just misses is finished, so that its author learns its size.
_MARGIN = 1.5


@dataclass
class Budget:
    """All the routines of a module share one."""

    room: int = 1 << 16  # the bytes of code that the card can take
    code_bytes: int = 0  # of the finished routines, at least
    operations: int = 0
    steps: int = 0

    @property
    def has_steps_to_spare(self) -> bool:
        """For work that only makes the code better."""
        return self.steps < MOST_STEPS // 2

    def check_room(self, more: int, source: Source | None) -> None:
        """For a routine that will take at least that many bytes."""
        if (least := self.code_bytes + more) > _MARGIN * self.room:
            cause = f"the module needs at least {least} bytes of code,"
            raise RefusedError(f"{cause} and a card has {self.room} free at most", source)

    def add_code(self, size: int, source: Source | None) -> None:
        self.check_room(size, source)
        self.code_bytes += size

    def add_operations(self, count: int, source: Source | None) -> None:
        self.operations += count
        if self.operations > MOST_OPERATIONS:
            cause = f"the module takes more than {MOST_OPERATIONS} operations on bytes to bind"
            raise RefusedError(cause, source)

    def add_steps(self, count: int, source: Source | None) -> None:
        """Of a search whose length depends on more than the size of the code."""
        self.steps += count
        if self.steps > MOST_STEPS:
            cause = f"the module takes more than {MOST_STEPS} steps to find places for its values"
            raise RefusedError(cause, source)
