"""What the checker gives back."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Fault(NamedTuple):
    routine: str
    offset: int  # of the instruction, in the code
    rule: str
    cause: str


@dataclass
class StackUse:
    """Of one routine, in bytes below its return address."""

    own: int = 0  # the most, with the kernel's entries and the traps that it calls
    # The bytes in use at each call of a routine, or of another extension's function, by symbol.
    # A call through a pointer that stays in the module counts for each function of its type.
    calls: dict[str, int] = field(default_factory=dict)
    is_open: bool = False  # it calls code that may be loaded later, whose entry checks the stack
    checks_stack: bool = False  # as it starts, against its `<floor of …>` or `<depth of …>`


@dataclass(frozen=True)
class Verdict:
    faults: list[Fault]
    stack: dict[str, StackUse]
