"""The rules that bytecode shares with native code."""

from typing import NamedTuple

from avr_backend.check.access import RETURN_ADDRESS, Access
from avr_backend.check.faults import Rule
from avr_backend.check.terms import Bytecode, Signature

_HEADER_SIZE = 2
_RETURNS = ("return", "return_wide")
_NEVER_GO_ON = {"jump", "jump_far", "switch", "fail", "fail_bounds", *_RETURNS}
_PUSHES = {"push": 2, "push_a": 2, "fill": -2, "move": -2, "move_flash": -2, "store_any": -2}
_THROUGH_KERNEL = ("load_any", "store_any")
_AT_OPERAND = ("load", "store", "store_at")  # these and the next come in three widths
_AT_SUM = ("follow", "index", "flash")  # of the accumulator and the operand


class _Arrival(NamedTuple):
    origin: int
    at: int
    pushed: int
    accumulator: int | None  # if it is a known number


def check_bytecode(access: Access, depth: int) -> int:
    """Of a routine whose stub has taken the stack to this depth. Gives the registers it changes."""
    return _Checker(access, depth).run()


def _registers_of(pairs: int) -> int:
    """Arguments are passed in pairs, from r25:r24 down."""
    return (1 << 2 * pairs) - 1 << 26 - 2 * pairs


class _Checker:
    def __init__(self, access: Access, depth: int) -> None:
        self._access = access
        self._report = access.report
        self._interpreter = access.program.grants.interpreter
        self._span = access.routine.outline.bytecode
        self._code = memoryview(access.program.bytes_at(self._span))
        header = int.from_bytes(self._code[:_HEADER_SIZE], "little")
        self._pairs, self._frame_size = divmod(header, 1024)
        self._slot_bytes = self._frame_size - self._interpreter.link_size
        self._depth = depth + self._frame_size
        first_argument = self._slot_bytes + depth + RETURN_ADDRESS
        self._arguments = range(first_argument, first_argument + access.routine.signature.stacked)
        self._changes = self._interpreter.changes

    def run(self) -> int:
        """The walk goes by each instruction once, with the bytes that are pushed there."""
        if self._slot_bytes < max(2 * self._pairs, self._access.routine.permit.object_bytes):
            self._report(Rule.FRAME, self._span.start, "has no room for its arguments or objects")
        if (code := self._decode()) is None:
            self._report(Rule.BYTECODE, self._span.start, "has bytecode that does not decode")
            return self._changes
        labels = {target for item in code.values() for target in item.targets}
        pushed: dict[int, int] = {}
        waiting = [_Arrival(self._span.start, self._span.start + _HEADER_SIZE, 0, None)]
        while waiting:
            origin, at, before, accumulator = waiting.pop()
            if at not in code:
                self._report(Rule.JUMP, origin, f"goes on at {at:04X}, which is not its bytecode")
            elif at in pushed:
                if pushed[at] != before:
                    self._report(Rule.BALANCE, origin, f"comes to {at:04X} with another stack")
            else:
                item, pushed[at] = code[at], before
                after = self._step(at, item, before, None if at in labels else accumulator)
                number = 0 if item.name == "zero" else item.operand
                known = number if item.name in ("get", "zero") and isinstance(number, int) else None
                following = [] if item.name in _NEVER_GO_ON else [at + item.size]
                waiting += [_Arrival(at, to, after, known) for to in (*item.targets, *following)]
        return self._changes

    def _decode(self) -> dict[int, Bytecode] | None:
        code, at = {}, self._span.start + _HEADER_SIZE
        while at < self._span.stop:
            try:
                code[at] = self._interpreter.decode(self._code[at - self._span.start :], at)
            except ValueError:
                return None
            at += code[at].size
        return code if self._pairs <= self._interpreter.register_pairs else None

    def _step(self, at: int, item: Bytecode, pushed: int, accumulator: int | None) -> int:
        self._access.note_depth(self._depth + pushed + self._interpreter.own_stack)
        if slot := self._interpreter.slot_of(item):
            self._in_frame(at, slot, may_be_argument=False)
        if item.name in _THROUGH_KERNEL:
            self._access.note_call(self._interpreter.access_entry, self._depth + pushed)
        elif item.name == "call":
            self._call(at, item, pushed)
        elif item.name in _RETURNS:
            stated = item.fields[0] if item.fields else item.operand
            if pushed or stated != self._frame_size:
                self._report(Rule.BALANCE, at, "returns with the stack not as it found it")
        else:
            self._stated_address(at, item, accumulator)
        pushed += -2 * item.fields[0] if item.name == "call" else _PUSHES.get(item.name, 0)
        if pushed < 0:
            self._report(Rule.BALANCE, at, "pops what it has not pushed")
        return max(pushed, 0)

    def _stated_address(self, at: int, item: Bytecode, accumulator: int | None) -> None:
        kind, width = item.name[:-1], item.name[-1]
        if kind in _AT_OPERAND:
            distance = sum(item.fields)
        elif kind in _AT_SUM and accumulator is not None:
            distance = accumulator
        else:
            return
        if (offset := self._interpreter.frame_address_of(item)) is not None:
            start = offset + distance
            self._in_frame(at, range(start, start + int(width)), "store" not in kind)
        elif isinstance(item.operand, int) and kind in ("load", "store"):
            self._access.touch_by_operand(at, item.operand, int(width), at + 1)
        elif isinstance(item.operand, int | None):
            address = ((item.operand or 0) + distance) % 0x10000
            self._access.touch(at, address, int(width), in_flash=kind == "flash")

    def _in_frame(self, at: int, offsets: range, may_be_argument: bool) -> None:
        is_argument = offsets.start in self._arguments and offsets[-1] in self._arguments
        if offsets.stop > self._slot_bytes and not (is_argument and may_be_argument):
            self._report(Rule.FRAME, at, "reaches outside its frame")

    def _call(self, at: int, item: Bytecode, pushed: int) -> None:
        """The accumulator is the first pair. Those that no register is left for stay pushed."""
        pairs = min(1 + item.fields[0], self._interpreter.register_pairs)
        passed, stacked = _registers_of(pairs), 2 * (1 + item.fields[0] - pairs)
        depth = self._depth + pushed - 2 * (pairs - 1)
        target = 2 * item.operand if isinstance(item.operand, int) else None
        signatures: list[Signature]
        if target and (self._access.may_call(target) or not self._access.routine.permit.pointers):
            granted = self._access.call(at, target, depth, at + 1)
            signatures = [granted] if granted else []
        else:
            signatures = self._access.call_pointer(at, target, depth)
        fits = [not s.arguments & ~passed and s.stacked <= stacked for s in signatures]
        if signatures and not any(fits):
            self._report(Rule.REGISTER, at, "passes fewer arguments than its callee takes")
        self._changes |= passed
        for signature in signatures:
            self._changes |= signature.changes
