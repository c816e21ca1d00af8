"""What a card keeps of an extension that may run together with others."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Self

import msgspec

from avr_backend import registers
from avr_backend.isa.relocatable import (
    RETURN_ADDRESS_SIZE,
    Address,
    Fixup,
    FixupForm,
    stack_depth_symbol,
)
from camille.generator.extension import Extension
from camille.linker.routes import AssumedCall, AssumedShape, AssumedWidening, Assumption
from camille.linker.stack import OWN
from camille.linker.storage import STATICS
from camille.linker.symbols import split_foreign
from camille.timing.costs import Times
from facade import binary
from facade.core.model import Function, Role
from facade.core.types import Kind


class Depth(msgspec.Struct, array_like=True, frozen=True):
    """Bytes of stack, in a form that stays true when an extension that is called is replaced."""

    own: int
    calls: dict[str, int]  # the bytes in use at each call of another extension's function

    @classmethod
    def of(cls, parts: dict[str, int], above: int = 0) -> Self:
        calls = {callee: above + size for callee, size in parts.items() if callee != OWN}
        return cls(above + parts[OWN], calls)

    def bytes(self, need_of: Callable[[str], int]) -> int:
        return max([self.own, *(size + need_of(callee) for callee, size in self.calls.items())])


class Relocations(msgspec.Struct, array_like=True, frozen=True):
    """Fixups, symbol by symbol and in columns, which compress well."""

    counts: dict[str, int]
    steps: tuple[int, ...]  # from each place to the next
    forms: tuple[int, ...]  # negative, as ~form, for an address that is negated
    addends: tuple[int, ...]

    @classmethod
    def of(cls, fixups: Iterable[Fixup]) -> Self:
        listed = sorted(fixups, key=lambda fixup: (fixup.address.symbol, fixup.offset))
        symbols = itertools.groupby(fixup.address.symbol for fixup in listed)
        return cls(
            {symbol: len(list(group)) for symbol, group in symbols},
            tuple(b - a for a, b in itertools.pairwise([0, *(fixup.offset for fixup in listed)])),
            tuple(~fixup.form if fixup.address.negated else int(fixup.form) for fixup in listed),
            tuple(fixup.address.offset for fixup in listed),
        )

    def __iter__(self) -> Iterator[Fixup]:
        symbols = (symbol for symbol, count in self.counts.items() for _ in range(count))
        offsets = itertools.accumulate(self.steps)
        for symbol, at, form, addend in zip(
            symbols, offsets, self.forms, self.addends, strict=True
        ):
            is_negated = form < 0
            address = Address(symbol, addend, is_negated)
            yield Fixup(at, FixupForm(~form if is_negated else form), address)


class Linkage(msgspec.Struct, array_like=True, frozen=True):
    interface: bytes  # a module
    is_giver: bool  # another extension's persistent slot may lead to its code or its RAM
    needs: dict[str, tuple[Depth, bool]]  # of a call of each function there; whether it is bounded
    starts: dict[str, Depth]  # of the functions that may be the deepest that the kernel starts
    checks: dict[str, Depth]  # by their symbols, the checks at run time that depend on others
    relocations: Relocations
    calls: tuple[AssumedCall, ...]
    shapes: tuple[AssumedShape, ...]
    widenings: tuple[AssumedWidening, ...]
    times: Times

    @classmethod
    def of(cls, extension: Extension, fixups: Iterable[Fixup], times: Times) -> Self:
        """Of the `fixups`, it keeps those whose values can change while the code stays."""
        stack, assumptions = extension.stack, extension.links.assumptions
        needs = {
            name: (Depth.of(stack.call_apart(name)), need.is_bounded)
            for name, need in extension.as_neighbour().stack.items()
        }
        depths = {
            stack_depth_symbol(name): Depth.of(stack.unchecked_apart(name))
            for name in extension.routines
        }
        checks, kept = {}, []
        for fixup in fixups:
            symbol = fixup.address.symbol
            if symbol in depths and depths[symbol].calls:
                checks[symbol] = depths[symbol]
            if symbol == STATICS or symbol in checks or split_foreign(symbol):
                kept.append(fixup)
        return cls(
            binary.encode(extension.links.interface),
            _is_giver(extension),
            needs,
            _starts(extension),
            checks,
            Relocations.of(kept),
            tuple(item for item in assumptions if isinstance(item, AssumedCall)),
            tuple(item for item in assumptions if isinstance(item, AssumedShape)),
            tuple(item for item in assumptions if isinstance(item, AssumedWidening)),
            times,
        )

    @property
    def assumptions(self) -> tuple[Assumption, ...]:
        """A call comes before all that its inline body assumes."""
        return (*self.calls, *self.shapes, *self.widenings)


def bytes_at_start(extension: Extension, function: Function) -> int:
    """On the stack as the kernel starts the function."""
    arguments = extension.routines[function.name].convention.arguments
    return RETURN_ADDRESS_SIZE + sum(isinstance(item, registers.OnStack) for item in arguments)


def _starts(extension: Extension) -> dict[str, Depth]:
    depths = {
        f.name: Depth.of(extension.stack.unchecked_apart(f.name), bytes_at_start(extension, f))
        for f in extension.module.functions
        if f.role is not Role.PRIVATE
    }
    deepest = max(depths, key=lambda name: depths[name].own, default=None)
    return {name: depth for name, depth in depths.items() if depth.calls or name == deepest}


def _is_giver(extension: Extension) -> bool:
    module, objects = extension.module, extension.storage.objects
    constants = (item for item in module.objects if item.kind is Kind.CONSTANT)
    linked = (objects.get(link.symbol) for item in constants for link in item.links)
    return (
        bool(module.instances)
        or any(extension.links.pointer_to(name) != name for name in module.addresses_taken())
        or any(item is not None and item.kind is Kind.RAM for item in linked)
    )
