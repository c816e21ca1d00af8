"""Turns steps and copies into instructions on slots."""

from collections import Counter
from collections.abc import Iterator, Mapping

from avr_backend.bytecode.operations import WIDEST, Instruction, Slot, Step
from avr_backend.machine import Origin
from avr_backend.routine import Block, Copy
from avr_backend.values import Reg, Word, significant

_Move = tuple[Slot, Slot | Word]  # to, from


class Selector:
    def __init__(self, offsets: Mapping[Reg, int]) -> None:
        self._offsets = offsets
        self._spare = max(offsets.values(), default=-1) + 1
        self.slot_bytes = self._spare  # grows where copies go round in a circle

    def block(self, block: Block) -> list[Instruction]:
        instructions = []
        for op in block.ops:
            origin = Origin(op.source, op.is_check, op.site)
            if isinstance(op, Step):
                value = op.targets or op.operand
                operand = None if value is None else self._operand(value)
                fields = () if op.field is None else (op.field,)
                instructions.append(Instruction(op.name, operand, fields, origin))
            elif isinstance(op, Copy):
                instructions += self._copy(op, origin)
        return instructions

    def _operand(self, value: Word) -> Slot | Word:
        value = significant(value)
        if not value or not isinstance(value[0], Reg):
            return value
        offsets = [self._offsets[byte] for byte in value if isinstance(byte, Reg)]
        assert offsets == list(range(offsets[0], offsets[0] + len(value))) and len(value) <= WIDEST
        return Slot(offsets[0], len(value))

    def _copy(self, copy: Copy, origin: Origin) -> Iterator[Instruction]:
        held: Slot | Word | None = None
        for target, source in self._in_order(self._moves(copy)):
            if isinstance(source, Slot) or source != held:
                yield Instruction("get", source, origin=origin)
            yield Instruction("put", target, origin=origin)
            held = source

    def _moves(self, copy: Copy) -> list[_Move]:
        """Neighbours move together, if their values are too, or zeros that end them."""
        values = {
            self._offsets[to]: byte for to, byte in zip(copy.targets, copy.values, strict=True)
        }
        moves: list[tuple[int, Word]] = []
        for offset, byte in sorted(values.items()):
            if isinstance(byte, Reg) and self._offsets[byte] == offset:
                continue
            start, word = moves[-1] if moves else (0, ())
            if word and start + len(word) == offset and self._is_operand((*word, byte)):
                moves[-1] = start, (*word, byte)
            else:
                moves.append((offset, (byte,)))
        return [(Slot(start, len(word)), self._operand(word)) for start, word in moves]

    def _is_operand(self, value: Word) -> bool:
        part = significant(value)
        offsets = [self._offsets[byte] for byte in part if isinstance(byte, Reg)]
        if len(value) > WIDEST:
            return False
        if offsets:
            return offsets == list(range(offsets[0], offsets[0] + len(part)))
        return len(part) <= 2 or all(isinstance(byte, int) for byte in part)

    def _in_order(self, moves: list[_Move]) -> Iterator[_Move]:
        """Each waits until no other has yet to read its target."""
        waiting = {to: source for to, source in moves if isinstance(source, Slot)}
        readers = Counter(offset for source in waiting.values() for offset in source.offsets)
        spare = self._spare
        while waiting:
            blocked = len(waiting)
            for target in list(waiting):
                own = waiting[target].offsets
                if all(readers[offset] == (offset in own) for offset in target.offsets):
                    readers.subtract(own)
                    yield target, waiting.pop(target)
            if len(waiting) == blocked:
                target = next(to for to, source in waiting.items() if source.offset < self._spare)
                aside = Slot(spare, waiting[target].width)
                yield aside, waiting[target]
                readers.subtract(waiting[target].offsets)
                readers.update(aside.offsets)
                waiting[target], spare = aside, spare + aside.width
                self.slot_bytes = max(self.slot_bytes, spare)
        yield from (move for move in moves if not isinstance(move[1], Slot))
