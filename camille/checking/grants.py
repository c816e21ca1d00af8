"""What an image is granted: by its verified module, by the policies, and by its place on the card.

Nothing here comes from the emitter. The calling convention is stated again, as its doc has it.
"""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from avr_backend.check.terms import Grants, Need, Outside, Permit, Pointer, Signature, Table, Way
from camille.checking import kernel
from camille.checking.rights import Policies
from camille.linker.storage import shape_of
from camille.linker.symbols import entry_of, foreign_symbol, table_of
from facade.core.model import Function, Module, Role
from facade.core.types import FunctionType, Kind
from facade.linking.peers import Member
from firmware import abi

_ARGUMENT_PAIRS = range(24, 6, -2)
_ALL_BUT_ZERO = 0xFFFF_FFFB


@dataclass(frozen=True)
class Surroundings:
    """What the card holds, or will. Code is known by its byte address."""

    statics: range
    constants: range  # to the end of their last page, as a table may be indexed within its page
    fence: int
    ram: abi.Ram
    symbols: Mapping[str, int]  # of tables and of other extensions; code is worth half its address
    needs: Mapping[str, Mapping[str, Need]]  # of the functions of each other extension
    starts: Mapping[str, int]  # where the header and the record have each function start
    stored: Mapping[tuple[str, int], int]  # the first code address in an object's slot


def signature_of(type: FunctionType) -> Signature:
    """Values go two bytes at a time from r24 down to r8, and then on the stack."""
    arguments, stacked = _places([parameter.size for parameter in type.parameters])
    results, _ = _places([type.result.size] if type.result else [])
    return Signature(arguments, results, kernel.CHANGED_BY_FUNCTION, stacked)


def _places(sizes: list[int]) -> tuple[int, int]:
    """A bit for each register that the values take, and their bytes on the stack."""
    pieces = [min(2, size - start) for size in sizes for start in range(0, size, 2)]
    placed = zip(pieces, _ARGUMENT_PAIRS, strict=False)
    registers = sum(((1 << size) - 1) << pair for size, pair in placed)
    return registers, sum(pieces[len(_ARGUMENT_PAIRS) :])


def grants_of(policies: Policies, interface: Module, card: Surroundings) -> Grants:
    return _Granter(policies, interface, card).grants()


class _Granter:
    def __init__(self, policies: Policies, interface: Module, card: Surroundings) -> None:
        self._policies = policies
        self._peers = policies.peers
        self._module = policies.own.module
        self._interface = interface
        self._card = card
        self._taken = self._module.addresses_taken()
        self._offered = {function.name for function in interface.functions}
        self._outside = dict(kernel.ENTRIES)
        self._pointer = functools.cache(self._new_pointer)
        self._signature = functools.cache(signature_of)
        self._for_all = frozenset(map(kernel.name_of, kernel.FOR_ALL))
        self._for_components = frozenset(map(kernel.name_of, kernel.FOR_COMPONENTS))

    def grants(self) -> Grants:
        card, interface = self._card, self._interface
        functions = {function.name: self._permit(function) for function in self._module.functions}
        has_components = any(self._is_component(use.extension) for use in self._module.uses)
        for_helpers = self._for_all | self._for_components if has_components else self._for_all
        return Grants(
            functions=functions,
            helpers=Permit(for_helpers, (card.statics,), (card.constants,)),
            outside=self._outside,
            ways=tuple(self._ways()),
            tables=tuple(self._tables()),
            stack=range(card.fence, card.ram.end),
            interrupt_bytes=abi.INTERRUPT_STACK,
            runs_alone=not (interface.functions or interface.classes or interface.uses),
            pointed_outside=frozenset(self._pointed_outside()),
            interpreter=kernel.INTERPRETER,
        )

    def _is_component(self, extension: str) -> bool:
        return extension != self._module.name and extension not in self._card.needs

    def _is_shared(self, function: Function) -> bool:
        return function.name in self._taken and self._policies.is_shared(function.type)

    def _permit(self, function: Function) -> Permit:
        rights, standard = self._policies.rights_of(function.name), self._signature(function.type)
        callees = {name for callee in rights.callees for name in self._names_of(callee)}
        signature: Signature | None = standard
        if function.name not in self._taken and function.name not in self._offered:
            is_private = function.role is Role.PRIVATE
            signature = None if is_private else standard._replace(changes=_ALL_BUT_ZERO)
        data = [found for member in rights.data for found in self._data(member)]
        object_bytes = sum(item.size for item in function.objects)
        return Permit(
            callees=self._for_all.union(callees, map(kernel.name_of, rights.entries)),
            ram=(self._card.statics, *(span for kind, span in data if kind is Kind.RAM)),
            flash=(self._card.constants, *(span for kind, span in data if kind is Kind.CONSTANT)),
            pointers=tuple(self._pointer(*pointer) for pointer in rights.pointers),
            signature=signature,
            results=standard.results,
            object_bytes=max(object_bytes, self._card.ram.smallest_frame) if object_bytes else 0,
            needs_checked_entry=function.role is Role.METHOD or self._is_shared(function),
            is_started_by_kernel=function.role.starts_commands,
        )

    def _names_of(self, callee: Member) -> Iterator[str]:
        if callee.extension == self._module.name:
            yield callee.name
        elif self._is_component(callee.extension):
            yield from self._for_components
        elif (symbol := foreign_symbol(*callee)) in self._card.symbols:
            self._outside[symbol] = Outside(
                2 * self._card.symbols[symbol],
                self._signature(self._peers.function(callee).type),
                self._card.needs[callee.extension][callee.name],
                is_replaceable=True,
            )
            yield symbol

    def _new_pointer(self, type: FunctionType, is_open: bool) -> Pointer:
        targets = None if is_open else tuple(self._taken_by_type.get(type, ()))
        return Pointer(self._signature(type), targets)

    @functools.cached_property
    def _taken_by_type(self) -> dict[FunctionType, list[str]]:
        found: dict[FunctionType, list[str]] = {}
        for function in self._module.functions:
            if function.name in self._taken:
                found.setdefault(function.type, []).append(function.name)
        return found

    def _data(self, member: Member) -> Iterator[tuple[Kind, range]]:
        """The memory that another extension means by a name, if it means any."""
        peer, start = self._peers[member.extension], self._card.symbols.get(foreign_symbol(*member))
        if start is None:
            return
        if item := peer.symbols.objects.get(member.name):
            yield item.kind, range(start, start + item.size)
        elif array := peer.symbols.instances.get(member.name):
            size = array.count * shape_of(self._peers, peer.member(array.of)).stride
            yield array.kind, range(start, start + size)

    def _ways(self) -> Iterator[Way]:
        for name, address in self._card.starts.items():
            yield Way("the kernel's call", address, name)
        functions = self._policies.own.symbols.functions
        for item in self._module.objects:
            for link in item.links:
                if function := functions.get(link.symbol):
                    address = self._card.stored[item.name, link.slot]
                    yield Way(item.name, address, link.symbol, self._is_shared(function))

    def _tables(self) -> Iterator[Table]:
        symbols = self._card.symbols
        for item in self._module.instances:
            methods = self._peers.methods(self._policies.own.member(item.of)).values()
            entries = (
                name
                if owner == self._module.name
                else 2 * symbols[foreign_symbol(owner, entry_of(name))]
                for owner, name in methods
            )
            yield Table(item.name, 2 * symbols[table_of(item.name)], tuple(entries))

    def _pointed_outside(self) -> Iterator[int]:
        for peer in map(self._peers.__getitem__, self._card.needs):
            counts = {entry_of(function.name): 1 for function in peer.module.functions}
            for item in peer.module.instances:
                counts[table_of(item.name)] = len(self._peers.methods(peer.member(item.of)))
            for name, count in counts.items():
                if (start := self._card.symbols.get(foreign_symbol(peer.name, name))) is not None:
                    yield from range(2 * start, 2 * start + 4 * count, 4)
