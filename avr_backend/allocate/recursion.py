"""The convention of a private routine that calls itself, and is in no other cycle of calls.

It is passed only what it needs. What it only reads, and passes on to itself as it came, gets a
register that it never writes. So no call has to save or to pass that.
"""

from collections import defaultdict

from avr_backend import registers
from avr_backend.allocate.liveness import remove_dead_code
from avr_backend.allocate.timeline import changed_by
from avr_backend.registers import Convention, Position
from avr_backend.routine import Call, Copy, Routine
from avr_backend.values import Reg

_MOST_ROUNDS = 4
_PAIRS_FOR_INVARIANTS = range(4, 14, 2)


def agree_with_itself(routine: Routine) -> None:
    """Sets its `arguments` and its `invariants`."""
    needed = _needed_parameters(routine)
    parameters, calls = routine.entry.parameters, _own_calls(routine)
    copies = _copies_of_parameters(routine)
    is_invariant = [
        parameter is not None and all(copies.get(c.arguments[index]) is parameter for c in calls)
        for index, parameter in enumerate(parameters)
    ]
    others = [op for op in routine.ops() if isinstance(op, Call) and op.callee != routine.name]
    varying = [wanted and not same for wanted, same in zip(needed, is_invariant, strict=True)]
    taken = _mask_of(registers.positions(routine.parameter_sizes, varying))
    for call in others:
        taken |= changed_by(call)
    pinned = _pin(routine.parameter_sizes, is_invariant, taken)

    passed = [wanted and index not in pinned for index, wanted in enumerate(needed)]
    positions = registers.positions(routine.parameter_sizes, passed)
    if _mask_of(positions) & registers.mask(pinned.values()):  # those left over need the registers
        pinned, positions = {}, registers.positions(routine.parameter_sizes, needed)
    routine.arguments = tuple(pinned.get(index, at) for index, at in enumerate(positions))
    routine.invariants = registers.mask(pinned.values())
    _set_convention(routine, calls, positions)
    numbers = {parameters[index]: number for index, number in pinned.items()}
    for copy, parameter in copies.items():
        if isinstance(copy, Reg) and parameter in numbers:
            copy.fixed = numbers[parameter]
    routine.entry.parameters = tuple(None if p in numbers else p for p in parameters)


def _own_calls(routine: Routine) -> list[Call]:
    return [op for op in routine.ops() if isinstance(op, Call) and op.callee == routine.name]


def _set_convention(routine: Routine, calls: list[Call], positions: tuple[Position, ...]) -> None:
    changes = registers.ALL_BUT_ZERO & ~routine.invariants
    for call in calls:
        call.convention = Convention(positions, call.convention.results, changes)


def _mask_of(positions: tuple[Position, ...]) -> int:
    return registers.mask(at for at in positions if isinstance(at, int))


def _needed_parameters(routine: Routine) -> list[bool]:
    """It drops dead code. A byte is not needed just because it is passed on."""
    whole, calls = {block: block.ops for block in routine.blocks}, _own_calls(routine)
    needed = [False] * len(routine.entry.parameters)
    for attempt in range(_MOST_ROUNDS + 1):
        if attempt == _MOST_ROUNDS:
            needed = [True] * len(needed)
        _set_convention(routine, calls, registers.positions(routine.parameter_sizes, needed))
        for block, ops in whole.items():
            block.ops = ops
        remove_dead_code(routine)
        found = [parameter is not None for parameter in routine.entry.parameters]
        if found == needed or attempt == _MOST_ROUNDS:
            break
        needed = found
    return found


def _copies_of_parameters(routine: Routine) -> dict[object, Reg]:
    """The registers that never hold anything but one parameter, each with that parameter."""
    onward: defaultdict[object, list[Reg]] = defaultdict(list)
    sources: defaultdict[object, list[object]] = defaultdict(list)
    for op in routine.ops():
        if isinstance(op, Copy):
            for target, value in zip(op.targets, op.values, strict=True):
                onward[value].append(target)
                sources[target].append(value)
        elif op is not routine.entry:
            for written in op.writes():
                sources[written].append(None)
    found: dict[object, Reg] = {parameter: parameter for parameter in routine.entry.writes()}
    reached = list(found)
    for place in reached:
        new = dict.fromkeys((t for t in onward[place] if t not in found), found[place])
        found.update(new.items())
        reached += new
    waiting = [r for r in found if any(found.get(s) is not found[r] for s in sources[r])]
    while waiting:
        if found.pop(place := waiting.pop(), None):
            waiting += onward[place]
    return found


def _pin(sizes: tuple[int, ...], is_invariant: list[bool], taken: int) -> dict[int, int]:
    """A register for each byte, by its index, as long as they last."""
    pairs = (pair for pair in _PAIRS_FOR_INVARIANTS if not taken >> pair & 3)
    pinned, first = dict[int, int](), 0
    for size in sizes:
        for start in range(first, first + size, 2):
            word = [i for i in range(start, min(start + 2, first + size)) if is_invariant[i]]
            if word and (pair := next(pairs, None)):
                pinned |= {index: pair + index - start for index in word}
        first += size
    return pinned
