"""Moves and fills in RAM: written out, or as loops that are unrolled as far as that pays."""

from collections.abc import Callable

from avr_backend.code import Condition
from avr_backend.routine import AddWord, Block, Branch, Counting, Unit
from avr_backend.select.arithmetic import add
from avr_backend.select.builder import Builder, Offset
from avr_backend.select.conditions import branch
from avr_backend.select.memory import load, store
from avr_backend.values import (
    Byte,
    Reg,
    Word,
    address_of,
    number_of,
    significant,
    sum_of,
    widened,
    word,
)

_MOST_WRITTEN_OUT = 16
_MOST_HELD = 6  # bytes that are all loaded before any is stored
_MOST_UNROLLED = 8
_COUNTING_WORDS = 3
_COUNTING_CYCLES = 3
_POINTER_WORDS = 2
_HELPER_WORDS = 12  # of one that may serve no other move

_Pair = tuple[Reg, Reg]


def fill(code: Builder, target: Word, byte: Byte, count: Word) -> None:
    value = 0 if byte == 0 else code.register(byte)  # zero has a register of its own
    if (known := number_of(count)) is not None and _is_written_out(code, known, [target]):
        store(code, target, 0, (value,) * known)
        return
    cursor = _pair(code, target)

    def step() -> None:
        store(code, cursor, 0, (value,))
        code.emit(AddWord(cursor, 1))

    _repeat(code, count, step, {cursor: 1}, _unrolling(code, count, 1))


def move(code: Builder, target: Word, source: Word, count: Word, flash: bool, apart: bool) -> None:
    known, distance = number_of(count), 0 if flash or apart else _distance(code, target, source)
    if known == 0:
        return
    goes_up = distance is not None and not 0 < distance < (0x8000 if known is None else known)
    is_short = known is not None and known <= (_MOST_WRITTEN_OUT if goes_up else _MOST_HELD)
    if is_short and known is not None and _is_written_out(code, known, [target, source]):
        for start in range(0, known, _MOST_HELD):
            size = min(_MOST_HELD, known - start)
            store(code, target, start, load(code, source, start, size, flash))
    elif distance is not None:
        _copy(code, target, source, count, flash, goes_up, _unrolling(code, count, 2))
    elif (unrolling := _unrolling(code, count, 4, extra_words=_HELPER_WORDS)) > 1:

        def body(helper: Builder, ends: list[Word]) -> Word:
            return _either_way(helper, ends[0], ends[1], count, unrolling)

        code.call_helper(f"move of {known}", body, target, source)
    else:
        code.call_helper("move", _overlapping_move, target, source, significant(count) or count)


def _distance(code: Builder, target: Word, source: Word) -> int | None:
    def offset_of(end: Word) -> Offset:
        address = address_of(end)
        return Offset((), address) if address else code.known.offsets.get(end, Offset(end, 0))

    x, y = offset_of(target), offset_of(source)
    distance = sum_of(x.amount, -y.amount) if x.base == y.base else None
    return (distance + 0x8000) % 0x10000 - 0x8000 if isinstance(distance, int) else None


def _is_written_out(code: Builder, count: int, ends: list[Word]) -> bool:
    """An access at a stated address takes two words."""
    words = sum(count * (2 if address_of(end) else 1) for end in ends)
    looped = _COUNTING_WORDS + sum(1 + (_POINTER_WORDS if address_of(end) else 1) for end in ends)
    return count <= _MOST_WRITTEN_OUT and code.affords(words - looped, _COUNTING_CYCLES * count)


def _unrolling(code: Builder, count: Word, words: int, extra_words: int = 0) -> int:
    """For a step of so many words. What is left over is written out."""
    known = number_of(count) or 0

    def gain(factor: int) -> float:
        added = words * (factor - 1 + known % factor) + extra_words * (factor > 1)
        saved = _COUNTING_CYCLES * (known - known // factor)
        return code.routine.tradeoff.gain(-added, saved * code.weight)

    return max(range(1, max(min(_MOST_UNROLLED, known // 2), 1) + 1), key=gain)


def _pair(code: Builder, value: Word) -> _Pair:
    low, high = code.copy(value)
    return low, high


def _repeat(
    code: Builder,
    count: Word,
    step: Callable[[], None],
    strides: dict[_Pair, int],
    unrolling: int,
    may_be_zero: bool = True,
) -> None:
    known, done = number_of(count), Block()
    if known is None:
        counter = code.copy(significant(count))
        loop = code.loop_head(Unit.BYTES, 256 ** len(counter) - 1)
        if may_be_zero:
            branch(code, Condition(counter, "==", (0,) * len(counter)), done, loop)
    else:
        iterations, left_over = divmod(known, unrolling)
        for _ in range(left_over):
            step()
        counter = code.copy(word(iterations, 1 + (iterations > 0x100)))
        loop = code.loop_head(Unit.BYTES, iterations)
        loop.iterations = iterations
    cursors = tuple((cursor, stride * unrolling) for cursor, stride in strides.items())
    loop.claim = Counting(counter, cursors, known is not None, code.site)
    code.start(loop)
    for _ in range(unrolling):
        step()
    code.chain("sub", "sbc", counter, (1, 0)[: len(counter)])
    code.emit(Branch("brne", targets=(loop, done)))
    code.start(done)


def _copy(
    code: Builder,
    target: Word,
    source: Word,
    count: Word,
    flash: bool,
    goes_up: bool,
    unrolling: int,
    may_be_zero: bool = True,
) -> None:
    if not goes_up:
        target, source = (add(code, end, widened(count, 2)) for end in (target, source))
    to, origin, stride = _pair(code, target), _pair(code, source), 1 if goes_up else -1

    def step() -> None:
        store(code, to, min(stride, 0), load(code, origin, min(stride, 0), 1, flash))
        code.emit(AddWord(origin, stride))
        code.emit(AddWord(to, stride))

    _repeat(code, count, step, {to: stride, origin: stride}, unrolling, may_be_zero)


def _overlapping_move(code: Builder, arguments: list[Word]) -> Word:
    target, source, count = arguments
    some, done = Block(), Block()
    branch(code, Condition(count, "==", (0,) * len(count)), done, some)
    code.start(some)
    _either_way(code, target, source, count, 1)
    code.start(done)
    return ()


def _either_way(code: Builder, target: Word, source: Word, count: Word, unrolling: int) -> Word:
    """The count is not zero."""
    upwards, downwards, done = Block(), Block(), Block()
    branch(code, Condition(source, "<", target), downwards, upwards)
    for start in (upwards, downwards):
        code.start(start)
        _copy(code, target, source, count, False, start is upwards, unrolling, may_be_zero=False)
        code.goto(done)
    code.start(done)
    return ()
