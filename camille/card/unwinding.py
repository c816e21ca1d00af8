"""Reads the chain of calls that led to a trap, from the stack that the kernel has kept.

Nothing is searched for: each extension's frame table says where the next return address lies.
"""

import itertools
from collections.abc import Callable, Iterator

from camille.card.results import TrapReport
from camille.generator.frame_table import FrameTable
from camille.generator.line_table import Borrowed, LineTable
from camille.loader.channel import Channel
from camille.loader.directory import Directory, Installed, read_memory
from facade.core.errors import Source
from facade.operations.traps import Trap
from firmware import abi
from firmware.abi import bytecode

_LANDING_BYTES = 2 * (bytecode.MOST_STACKED_PAIRS + 1)
# Bytecode's calls return to the landing whose number is that of the pairs of stacked arguments.
_LANDINGS = range(abi.INTERPRETER_START, abi.INTERPRETER_START + _LANDING_BYTES, 2)


class _PastTheKeptError(Exception):
    """The rest of the stack was not kept."""


def owner_of(directory: Directory, address: int) -> Installed | None:
    """Of the code at a byte address."""
    return next((item for item in directory.extensions if address in item.addresses), None)


def chain_at(directory: Directory, address: int) -> list[Source]:
    """The line of that instruction, and then of each inlined call that it is part of."""
    chain: list[Source] = []
    if owner := owner_of(directory, address):
        for place in LineTable.read(owner.record).places_at(address - owner.addresses.start):
            if isinstance(place, Borrowed):
                body = directory.registry.peers.function(place.function)
                chain += body.code[place.position].source.chain
            else:
                chain.append(place)
    return chain


def read_trap(channel: Channel, directory: Callable[[], Directory]) -> TrapReport | None:
    record = channel.request(abi.Request.LAST_TRAP)
    kind, service_caller, kept = abi.TRAP_RECORD.unpack_from(record)
    if kind == 0:
        return None
    trap = Trap[abi.Trap(kind).name]
    if kept == 0:
        return TrapReport(trap, None)
    card = directory()
    stack = read_memory(channel, abi.Tag.STATIC, card.statics, kept)
    unwinder = _Unwinder(card, stack)
    addresses, has_all_calls = [], True
    try:
        for address in unwinder.frames(trap, is_in_service=service_caller != 0):
            addresses.append(address)
    except _PastTheKeptError:
        has_all_calls = False
    lines = _lines(card, addresses)
    return TrapReport(trap, lines[0] if lines else None, tuple(lines[1:]), has_all_calls)


class _Unwinder:
    def __init__(self, directory: Directory, stack: bytes) -> None:
        self._directory = directory
        self._stack = stack
        self._position = 0

    def frames(self, trap: Trap, is_in_service: bool) -> Iterator[int]:
        """The address of each frame's instruction, from the innermost."""
        address = self._pop()
        if trap is Trap.TIME and not is_in_service:
            address = self._interrupted(address)
        elif is_in_service or address < self._directory.policy.stop or address in _LANDINGS:
            address = self._calling(address)
        # Otherwise the kernel has trapped by itself, after the extension had returned.
        while owner := owner_of(self._directory, address):
            yield address
            self._position += FrameTable.read(owner.record).depth_at(
                address - owner.addresses.start
            )
            address = self._calling(self._pop())

    def _interrupted(self, address: int) -> int:
        """An interrupt leaves the address of the instruction that was next."""
        if address < self._directory.policy.stop:
            return address
        if address == _LANDINGS.stop:  # which each landing calls
            return self._calling(self._pop() - 2)
        # Outside a service, the kernel's code pushes nothing on its way in and out.
        return self._calling(address if address in _LANDINGS else self._pop())

    def _calling(self, return_address: int) -> int:
        """The last word of the call. For a call by the interpreter, that is in the bytecode."""
        if return_address in _LANDINGS:
            self._position += 2 * _LANDINGS.index(return_address)
        is_interpreted = return_address >= abi.INTERPRETER_START
        return (self._pop() if is_interpreted else return_address) - 2

    def _pop(self) -> int:
        """The byte address that a call has pushed, in words with the high byte on top."""
        self._position += 2
        if self._position > len(self._stack):
            raise _PastTheKeptError
        return 2 * int.from_bytes(self._stack[self._position - 2 : self._position])


def _lines(directory: Directory, addresses: list[int]) -> list[Source]:
    """A library function has the line of its call, which is not named twice."""

    def routine(address: int) -> tuple[int, int] | None:
        if (owner := owner_of(directory, address)) is None:
            return None
        return owner.slot, FrameTable.read(owner.record).routine_at(address - owner.addresses.start)

    lines: list[Source] = []
    for _, run in itertools.groupby(addresses, routine):
        found = [line for address in run for line in chain_at(directory, address)]
        lines += found[1:] if lines[-1:] == found[:1] else found
    return lines
