"""Where an extension's objects lie, within sections that the linker places."""

import functools
import itertools
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from avr_backend.isa.relocatable import Address, Fixup, FixupForm
from avr_backend.values import FRAME
from camille.linker.shapes import Shape
from camille.linker.symbols import counts_of, table_of
from facade.core import limits
from facade.core.errors import RefusedError, require, require_at_most
from facade.core.model import Function, Instances, Invoke, Link, Module, Object, Symbol
from facade.core.types import Kind
from firmware import abi
from firmware.abi.cells import cell_size, new_cell

STATICS = "<statics>"
CONSTANTS = "<constants>"  # starts a page
PERSISTENT = "<persistent>"
STICKY = "<sticky>"

TAGS = {
    Kind.CONSTANT: abi.Tag.CONSTANT,
    Kind.PERSISTENT: abi.Tag.PERSISTENT,
    Kind.RAM: abi.Tag.STATIC,
}
_MOST_PASSED_OVER = 32
_SECTIONS = {Kind.RAM: STATICS, Kind.CONSTANT: CONSTANTS, Kind.PERSISTENT: PERSISTENT}
_LIMITS = {
    CONSTANTS: (abi.ROM_START - abi.PAGE_SIZE, "constants"),
    PERSISTENT: (abi.ROM_START - abi.PAGE_SIZE, "persistent data"),
    STICKY: (abi.EEPROM_SIZE - abi.STICKY_START, "EEPROM for sticky variables"),
}


@dataclass(frozen=True)
class Storage:
    module: Module
    objects: dict[str, Object]  # the module's, and as plain bytes its instances and their counts
    addresses: dict[str, Address]
    sizes: dict[str, int]
    shapes: Mapping[str, Shape]
    pointer_to: Callable[[str], str]

    @classmethod
    def of(
        cls,
        module: Module,
        shapes: Mapping[str, Shape],
        pointer_to: Callable[[str], str],
        ram: abi.Ram,
        statics_at: int,
    ) -> "Storage":
        """`shapes` has the classes that the module defines or has instances of."""
        objects = {item.name: item for item in (*module.objects, *_instance_memory(module, shapes))}
        addresses, sizes = {}, dict.fromkeys((STATICS, *_LIMITS), 0)
        placed = [
            (item.name, _SECTIONS[item.kind], item.size)
            for item in _arranged(objects.values(), statics_at)
        ]
        for sticky in module.stickies:
            placed.append((sticky.name, STICKY, len(sticky.values) * cell_size(sticky.type.size)))
        for name, section, size in placed:
            addresses[name] = Address(section, sizes[section])
            sizes[section] += size
        if sizes[STATICS] > ram.max_statics:
            raise _too_many_statics(module, objects.values(), sizes[STATICS], ram)
        for section, (limit, what) in _LIMITS.items():
            cause = f"{module.name} needs {sizes[section]} bytes of {what},"
            cause += f" and a card has {limit} free at most"
            require(sizes[section] <= limit, None, cause)
        return cls(module, objects, addresses, sizes, shapes, pointer_to)

    @property
    def paged_bytes(self) -> int:
        """The persistent section starts with these, which take no memory until they are taken."""
        return sum(item.size for item in self.objects.values() if item.is_paged)

    @functools.cached_property
    def plain_persistent(self) -> range:
        """The part of the persistent section that is not secret."""
        plain = [o for o in self.objects.values() if o.kind is Kind.PERSISTENT and not o.is_secret]
        start = min((self.addresses[item.name].offset for item in plain), default=0)
        return range(start, start + sum(item.size for item in plain))

    def contents(self, section: str, symbols: Mapping[str, int]) -> bytes:
        """A section's first bytes, given each section's address and each routine's word address."""
        data, fixups = self.template(section)
        for fixup in fixups:
            fixup.patch(data, symbols[fixup.address.symbol])
        return bytes(data)

    def template(self, section: str) -> tuple[bytearray, list[Fixup]]:
        """A section's first bytes, and the addresses that are missing from them."""
        data, fixups = bytearray(self.sizes[section]), []
        for item in self.objects.values():
            if self.addresses[item.name].symbol != section:
                continue
            start = self.addresses[item.name].offset
            data[start : start + len(item.data)] = item.data
            for link in item.links:
                addresses, rest = self._value_of(link)
                at = start + link.slot
                fixups += [Fixup(at + 2 * i, FixupForm.WORD, a) for i, a in enumerate(addresses)]
                at += 2 * len(addresses)
                data[at : at + len(rest)] = rest
        return data, fixups

    def initialised_statics(self) -> int:
        """How many bytes of the statics start as something other than zeros."""
        return max(
            (
                self.addresses[item.name].offset + (item.size if item.links else len(item.data))
                for item in self.objects.values()
                if item.kind is Kind.RAM and (item.links or item.data)
            ),
            default=0,
        )

    def sticky_cells(self) -> bytes:
        return b"".join(
            new_cell(value.to_bytes(item.type.size, "little", signed=item.type.signed))
            for item in self.module.stickies
            for value in item.values
        )

    @functools.cached_property
    def _declarations(self) -> dict[str, Instances]:
        return {item.name: item for item in self.module.instances}

    def _value_of(self, link: Link) -> tuple[list[Address], bytes]:
        """Each kind of slot holds some addresses, and then some plain bytes."""
        if link.symbol not in self.objects:
            return [Address(self.pointer_to(link.symbol))], b""
        start, tag = self.addresses[link.symbol], TAGS[self.objects[link.symbol].kind]
        if array := self._declarations.get(link.symbol):
            address = start + link.start * self.shapes[array.of].stride
            return [Address(table_of(array.name)), address], bytes([tag, link.start])
        base = start + link.start
        return [base + link.offset, base, base + link.length], bytes([tag])


def _instance_memory(module: Module, shapes: Mapping[str, Shape]) -> Iterator[Object]:
    for item in module.instances:
        shape = shapes[item.of]
        size = item.count * shape.stride
        require_at_most(size, limits.MAX_OBJECT_SIZE, f"bytes in @{item.name}", None)
        data = _first_fields(item, shapes) if item.fields else b""
        yield Object(item.name, item.kind, size, data=data)
        if shape.is_counted:
            yield Object(counts_of(item.name), Kind.RAM, item.count)


def _first_fields(item: Instances, shapes: Mapping[str, Shape]) -> bytes:
    stride = shapes[item.of].stride
    data = bytearray(item.count * stride)
    for fields in item.fields:
        owner = shapes[fields.owner]
        size = owner.size - owner.fields_at
        for index in range(item.count):
            part = fields.data[index * size : (index + 1) * size]
            at = index * stride + owner.fields_at
            data[at : at + len(part)] = part
    return bytes(data).rstrip(b"\0")


def _arranged(objects: Iterable[Object], statics_at: int) -> Iterator[Object]:
    """Among equals, an object that would straddle two pages waits for one that would not."""
    ends = {Kind.RAM: statics_at, Kind.CONSTANT: 0, Kind.PERSISTENT: 0}
    ordered = sorted(objects, key=lambda item: (item.kind.value, _order(item)))
    for (kind, _), equals in itertools.groupby(ordered, lambda item: (item.kind, _order(item))):
        waiting = deque(equals)
        while waiting:
            room = abi.PAGE_SIZE - ends[kind] % abi.PAGE_SIZE
            may_wait = kind is not Kind.PERSISTENT  # which is never indexed by one byte
            choices = list(itertools.islice(waiting, _MOST_PASSED_OVER if may_wait else 1))
            fitting = (item for item in choices if item.size <= room)
            straddling = (item for item in choices if item.size > abi.PAGE_SIZE)
            item = next(itertools.chain(fitting, straddling, choices))
            waiting.remove(item)
            ends[kind] += item.size
            yield item


def _order(item: Object) -> tuple[int, int]:
    """Statics with a first value come first, so that the rest need no image. So do tables of
    whole pages, which then start a page and are indexed without a carry, and paged objects.

    Persistent secrets lie at the two ends, so that one test of an address tells them from the rest.
    """
    if item.kind is Kind.RAM:
        return not (item.data or item.links), 0
    if item.is_paged:
        return 0, -2 if item.is_secret else -1
    if item.is_secret and item.kind is Kind.PERSISTENT:
        return 2, item.size
    return item.size % abi.PAGE_SIZE != 0, 0 if item.kind is Kind.CONSTANT else item.size


def frame_addresses(function: Function) -> dict[str, Address]:
    """First those with the most loads and stores for their size, and then the small ones, so that
    most accesses are within a displacement of the frame pointer."""
    addresses, size = {}, 0
    invokes = (item for item in function.code if isinstance(item, Invoke))
    uses = Counter(item.receiver for item in invokes if item.method in ("load", "store"))
    ranks = {o.name: (-uses[Symbol(o.name)] / max(o.size, 1), o.size) for o in function.objects}
    for item in sorted(function.objects, key=lambda item: ranks[item.name]):
        addresses[item.name] = Address(FRAME, size)
        size += item.size
    return addresses


def frame_size(function: Function, ram: abi.Ram) -> int:
    size = sum(item.size for item in function.objects)
    return max(size, ram.smallest_frame) if function.objects else 0


def _too_many_statics(
    module: Module, objects: Iterable[Object], total: int, ram: abi.Ram
) -> RefusedError:
    """An object has no line of its own, so this has that of the largest one's first use."""
    largest = max((item for item in objects if item.kind is Kind.RAM), key=lambda item: item.size)
    code = (item for function in module.functions for item in function.code)
    invokes = (item for item in code if isinstance(item, Invoke))
    uses = (
        item.source for item in invokes if Symbol(largest.name) in (item.receiver, *item.arguments)
    )
    cause = f"the statics need {total} bytes of RAM, and the card has {ram.max_statics} for them;"
    cause += f" {largest.name} takes {largest.size}, unless it is const or CAMILLE_PERSISTENT"
    if total <= abi.LARGE_RAM.max_statics:
        cause += f"; a card with --ram {abi.LARGE_RAM.size} has room"
    return RefusedError(cause, next(uses, None))
