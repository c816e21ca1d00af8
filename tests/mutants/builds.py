"""What the generator makes of a module, with gaps between its objects, and where that then lies."""

import contextlib
import dataclasses
import itertools
from dataclasses import dataclass
from unittest import mock

from avr_backend.isa.instructions import Y
from avr_backend.isa.relocatable import CODE
from avr_backend.machine import CallTo, Instruction, Label, Mark
from avr_backend.registers import OnStack
from camille.generator import claiming, layout
from camille.generator import extension as generator
from camille.generator.caution import Caution
from camille.linker.storage import CONSTANTS, PERSISTENT, STATICS, Storage
from camille.linker.symbols import split_foreign
from firmware import abi
from tests.mutants.chart import Placed, Routine

_GAP = 4
_LOCAL_GAP = 2


@dataclass(frozen=True)
class Build:
    extension: generator.Extension
    routines: tuple[Routine, ...]
    checks: frozenset[int]  # the offsets of the bytes that are there for a check at run time
    has_lies: bool = False

    @property
    def code(self):
        return self.extension.code

    def with_code(self, **changes):
        return self.but(code=dataclasses.replace(self.code, **changes))

    def but(self, **changes):
        return dataclasses.replace(self, extension=dataclasses.replace(self.extension, **changes))

    def placed(self, image):
        links, symbols, header = self.extension.links, image.symbols, image.header
        storage, start = links.storage, 2 * symbols[CODE]
        addresses = {name: at.resolve(symbols[at.symbol]) for name, at in storage.addresses.items()}
        addresses |= {n: at for n, at in symbols.items() if n[0] != "<" and not split_foreign(n)}
        return Placed(
            links.module,
            symbols[CONSTANTS],
            image.code[: header.record - symbols[CONSTANTS]],
            start,
            self.routines,
            addresses,
            {name: addresses[links.pointer_to(name)] for name in links.module.addresses_taken()},
            {
                abi.Tag.STATIC: (header.statics, _first_values(storage, STATICS, symbols)),
                abi.Tag.PERSISTENT: (
                    symbols[PERSISTENT],
                    _first_values(storage, PERSISTENT, symbols),
                ),
            },
        )


def _first_values(storage, section, symbols):
    template, fixups = storage.template(section)
    data = bytearray(template)
    for fixup in fixups:
        fixup.patch(data, symbols[fixup.address.symbol])
    return bytes(data)


class Builder:
    """The real generator binds again with more checks when a proof fails, which would mend most
    faults. So only the honest build gets that far, and the others start from what it has learnt."""

    def __init__(self, card, module, is_bytecode, least_statics):
        self._is_bytecode, self._caution, lay_out = is_bytecode, Caution(), Storage.__init__

        def with_gaps(storage, *arguments):
            lay_out(storage, *arguments)
            _spread(storage, least_statics)

        with self._patched(), mock.patch.object(Storage, "__init__", with_gaps):
            self.honest = _described(card.bind(module, bytecode=is_bytecode))

    def build(self):
        """Unchecked."""
        with self._patched():
            faulty = generator.Generator([], self._is_bytecode)
            return _described(faulty.generate(self.honest.extension.links, []))

    @contextlib.contextmanager
    def _patched(self):
        frames = {"frame_addresses": _frame_addresses, "frame_size": _frame_size}
        with (
            mock.patch.multiple(generator, **frames, Caution=lambda: self._caution),
            mock.patch.object(claiming, "frame_addresses", _frame_addresses),
        ):
            yield


def _spread(storage, least_statics):
    """After each object comes a gap, so that an overrun by one byte shows."""
    initial_size = storage.initial_size
    for section in (STATICS, CONSTANTS, PERSISTENT):
        names = [name for name, address in storage.addresses.items() if address.symbol == section]
        for index, name in enumerate(names):
            is_initialised = section == STATICS and storage.addresses[name].offset < initial_size
            storage.initial_size += _GAP * (is_initialised and index > 0)
            storage.addresses[name] += _GAP * index
        storage.sizes[section] += _GAP * len(names)
    storage.sizes[STATICS] = max(storage.sizes[STATICS], least_statics)
    storage.code_at = storage.sizes[CONSTANTS] + storage.sizes[CONSTANTS] % 2


def _described(extension):
    assembly = extension.assembly
    items = itertools.pairwise([*assembly.placed(), (assembly.size, None)])
    checks = {at for (a, item), (b, _) in items if item.origin.is_check for at in range(a, b)}
    return Build(extension, tuple(_routines(extension)), frozenset(checks))


def _frame_addresses(function):
    addresses = layout.frame_addresses(function).items()
    return {name: address + _LOCAL_GAP * index for index, (name, address) in enumerate(addresses)}


def _frame_size(function, ram):
    return layout.frame_size(function, ram) + _LOCAL_GAP * max(len(function.objects) - 1, 0)


def _routines(extension):
    """The generator's lie first, in their order. The routines of the traps follow."""
    assembly, functions = extension.assembly, {f.name: f for f in extension.module.functions}
    placed = [*assembly.placed(), (assembly.size, None)]
    for routine in extension.routines.values():
        own, placed = placed[: len(routine.items)], placed[len(routine.items) :]
        marks = {item.target: at for at, item in own if isinstance(item, Mark)}
        function = functions.get(routine.name)
        yield Routine(
            routine.name,
            range(own[0][0], placed[0][0]),
            tuple(at for target, at in marks.items() if isinstance(target, str)),
            marks[routine.bytecode[0]] if routine.bytecode else None,
            sum(isinstance(place, OnStack) for place in routine.convention.arguments),
            _locals(function, routine, extension.links.ram) if function else {},
        )
    rest = [(at, item.target) for at, item in placed if isinstance(item, Mark)]
    for (start, name), (stop, _) in itertools.pairwise([*rest, (assembly.size, None)]):
        yield Routine(name, range(start, stop), (start,), None, 0, {})


def _locals(function, routine, ram):
    """They lie just below the saved registers, and below the return address of a stub's call."""
    saved = 0
    for item in routine.items:
        match item:
            case Instruction("in", (register, _)) if register == Y:
                break
            case CallTo(Label()):
                saved += 2
                break
            case Instruction("push", (register,)):
                saved += register != 0
            case _:
                saved = 0
    end = saved + _frame_size(function, ram)
    return {name: end - address.offset for name, address in _frame_addresses(function).items()}
