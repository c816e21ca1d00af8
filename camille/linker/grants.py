"""What the checker may believe: all from the verified module, the policies and the card's ABI."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from avr_backend.checker.calls import standard_contract
from avr_backend.checker.claims import Claim, Contract, Sum, Word, end_of
from avr_backend.checker.grants import (
    Bytecode,
    Callee,
    Class,
    Grants,
    Kernel,
    Object,
    SharedCode,
    Symbol,
)
from avr_backend.isa.relocatable import Address
from camille.linker.links import Links, slot_numbers
from camille.linker.routes import route_of
from camille.linker.storage import CONSTANTS, PERSISTENT, STATICS, STICKY, TAGS
from camille.linker.symbols import entry_of, foreign_symbol, slot_of, table_of
from facade.core import model, proof
from facade.core.model import APDU_SIZE, Function, Invoke, Label, Role, operands_of
from facade.core.policy import Binding
from facade.core.types import (
    BYTES,
    Access,
    FunctionType,
    InstanceType,
    Int,
    Kind,
    Layout,
    RefType,
    Type,
)
from facade.linking.peers import Member, Peer
from firmware import abi
from firmware.abi import bytecode
from firmware.abi.cells import cell_size

# Any code may reach memory through a reference. Another entry of the kernel takes an invoke of it.
_FOR_ALL = {"load", "store", "move", "fill", "read_1", "read_2", "read_4"}
_BY_METHOD = {"get": "sticky_get", "set": "sticky_set"}
_BY_METHOD |= {name: name for name in ("random", "debug", "take", "release", "taken", "free_pages")}
_CODE = range(1, 0x8000)


def grants_of(links: Links) -> Grants:
    return _Granter(links).grants


def on_card(links: Links, peer: Peer, type: Type) -> Type:
    """The type, by names that no other extension has."""
    match type:
        case RefType(layout) if layout != BYTES:
            return RefType(foreign_symbol(peer.name, layout))
        case InstanceType(name):
            return InstanceType(foreign_symbol(*peer.member(name)))
        case FunctionType(parameters, result, does):
            kind = (
                FunctionType if peer is links.own and type not in links.shared_types else SharedCode
            )
            named = tuple(on_card(links, peer, parameter) for parameter in parameters)
            return kind(named, result and on_card(links, peer, result), does)
    return type


def layout_on_card(peer: Peer, name: str) -> str:
    return name if name == BYTES else foreign_symbol(peer.name, name)


class _Granter:
    def __init__(self, links: Links) -> None:
        self._links, self._peers, own, ram = links, links.peers, links.own, links.ram
        self._ends = {
            Kind.RAM: ram.end,
            Kind.CONSTANT: abi.SPARE_ROM_LIMIT,
            Kind.NONE: abi.EEPROM_SIZE,
        }
        self._ends[Kind.PERSISTENT] = abi.ROM_START - abi.PAGE_SIZE
        self._layouts = {
            layout_on_card(peer, name): Layout(
                layout_on_card(peer, name),
                layout.size,
                tuple(replace(slot, type=on_card(links, peer, slot.type)) for slot in layout.slots),
            )
            for peer in self._peers
            for name, layout in peer.symbols.layouts.items()
        }
        self._symbols: dict[str, Symbol] = {}
        self._callees: dict[str, Callee] = {}
        self._methods: dict[tuple[str, int | str], Callee] = {}
        self._frees: dict[str, tuple[str, ...]] = {}
        self._grant_sections()
        bodies = [
            *(own.member(function.name) for function in links.module.functions),
            *self._grant_calls(),
        ]
        invokes = (
            s for body in bodies for s in self._peers.function(body).code if isinstance(s, Invoke)
        )
        entries = _FOR_ALL | {_BY_METHOD[s.method] for s in invokes if s.method in _BY_METHOD}
        if len(links.interface.uses) < len(links.module.uses):  # it uses a system component
            entries.add("random")
        for body in bodies:
            if body.extension != own.name:
                self._grant_names(body)

        offered, pointed = defaultdict(list), {}
        for function in links.module.functions:
            if function.role.starts_commands:
                offered[function.name].append(self._for_kernel(function))
        for function in links.interface.functions:
            offered[function.name].append(self._contract(own, function))
        for name in sorted(links.module.addresses_taken()):
            type = on_card(links, own, own.symbols.functions[name].type)
            assert isinstance(type, FunctionType)
            offered[name].append(self._contract(own, own.symbols.functions[name].bare()))
            self._symbols[links.pointer_to(name)] = Symbol(_CODE, code=type)
            pointed[name] = type
        kernel = Kernel(
            frozenset(entries),
            range(abi.STATICS, ram.end),
            ram.frame_spacing,
            TAGS,
            abi.Tag.FRAME,
            self._ends,
            abi.ENTRY_STACK,
            bytecode.INTERPRETER_STACK,
            bytecode.LINK_SIZE,
            _decode,
        )
        self.grants = Grants(
            kernel,
            self._symbols,
            self._layouts,
            dict(self._classes()),
            not links.is_linked,
            offered,
            {entry_of(name): name for name in links.entered},
            pointed,
            self._callees,
            self._frees,
            self._methods,
        )

    def _grant_sections(self) -> None:
        links, storage, symbols = self._links, self._links.storage, self._links.own.symbols
        placed = defaultdict(list)
        for name in (*symbols.objects, *symbols.stickies, *symbols.instances):
            address = storage.addresses[name]
            placed[address.symbol].append(
                self._object(links.own, name)._replace(offset=address.offset)
            )
        for section, kind, first, step in (
            (CONSTANTS, Kind.CONSTANT, 0, abi.PAGE_SIZE),
            (PERSISTENT, Kind.PERSISTENT, abi.PAGE_SIZE, abi.PAGE_SIZE),
            (STICKY, Kind.NONE, 0, 1),
            (
                STATICS,
                Kind.RAM,
                *((abi.STATICS, 1) if links.is_linked else (links.statics_at, abi.PAGE_SIZE)),
            ),
        ):
            values = range(first, max(self._ends[kind] - storage.sizes[section], first) + 1, step)
            self._symbols[section] = Symbol(
                values, tuple(sorted(placed[section], key=lambda o: o[:2]))
            )

    def _object(self, peer: Peer, name: str) -> Object:
        links, symbols = self._links, peer.symbols
        if sticky := symbols.stickies.get(name):
            cell = Layout(name, cell_size(sticky.type.size))
            return Object(0, len(sticky.values) * cell.size, Kind.NONE, cell, sticky.type.size)
        if array := symbols.instances.get(name):
            class_, table = peer.member(array.of), links.symbol(peer.name, table_of(name))
            self._symbols[table] = Symbol(_CODE, class_=foreign_symbol(*class_))
            # `new` alone needs no shape, and the first instance alone is then named.
            stride = links.shapes[class_].stride if class_ in links.shapes else 0
            instances, size = (foreign_symbol(*class_), table), max(array.count * stride, 1)
            return Object(
                0, size, array.kind, Layout(name, max(stride, 1)), array.count, False, instances
            )
        item = symbols.objects[name]
        layout = self._layouts[layout_on_card(peer, item.layout)]
        return Object(0, item.size, item.kind, layout, is_paged=item.is_paged)

    def _grant_calls(self) -> Iterator[Member]:
        """Gives the bodies that may be inline."""
        links = self._links
        for call in links.calls:
            request, route = call.request, route_of(self._peers, call.request, None)
            guards = tuple(links.symbol(*guard) for guard in route.guards)
            for guard in route.guards:
                self._grant_callee(guard, ())
            class_ = foreign_symbol(*request.subject)
            if route.callee is None:
                self._frees[class_] = _common(guards, self._frees.get(class_))
            elif call.binding is Binding.VIRTUAL:
                slot = slot_of(request.subject.name, request.selector or "")
                distance: int | str = links.symbol(request.subject.extension, slot)
                if request.subject.extension == links.own.name:
                    distance = slot_numbers(links, request.subject)[slot]
                self._symbols[str(distance)] = Symbol(range(0, 256, 2))
                function, known = (
                    self._peers.function(route.callee),
                    self._methods.get((class_, distance)),
                )
                contract = self._contract(
                    self._peers[route.callee.extension], function.bare(), class_
                )
                self._methods[class_, distance] = Callee(
                    contract, _common(guards, known and known.guards)
                )
            else:
                self._grant_callee(route.callee, guards)
                if call.binding is Binding.INLINE:
                    yield route.callee

    def _grant_callee(self, callee: Member, guards: tuple[str, ...]) -> None:
        if callee.extension in self._links.neighbours:
            known = self._callees.get(symbol := foreign_symbol(*callee))
            contract = self._contract(self._peers[callee.extension], self._peers.function(callee))
            self._callees[symbol] = Callee(contract, _common(guards, known and known.guards))

    def _grant_names(self, body: Member) -> None:
        """An inline body keeps the rights of its own extension."""
        peer, function = self._peers[body.extension], self._peers.function(body)
        symbols, operands = peer.symbols, (o for item in function.code for o in operands_of(item))
        names = {operand.name for operand in operands if isinstance(operand, model.Symbol)}
        callees = [
            symbols.functions[n] for n in names if n in symbols.functions.keys() - symbols.origins
        ]
        stated = [item.claim for item in function.code if isinstance(item, Label) and item.claim]
        stated += [
            claim for item in (function, *callees) for claim in (item.requires, item.ensures)
        ]
        names |= {
            known.place.symbol for claim in stated for known in claim.variables if known.place
        }
        for callee in callees:
            self._grant_callee(Member(peer.name, callee.name), ())
            type = on_card(self._links, peer, callee.type)
            assert isinstance(type, FunctionType)
            if callee.name in peer.module.addresses_taken():
                self._symbols[foreign_symbol(peer.name, entry_of(callee.name))] = Symbol(
                    _CODE, code=type
                )
        for name in names & {*symbols.objects, *symbols.stickies, *symbols.instances}:
            item = self._object(peer, name)
            step = abi.PAGE_SIZE if item.is_paged else 1
            values = range(0, self._ends[item.kind] - item.size + 1, step)
            self._symbols[foreign_symbol(peer.name, name)] = Symbol(values, (item,))

    def _classes(self) -> Iterator[tuple[str, Class]]:
        """Code may reach the fields of a class whose shape it assumes, and whose code is here."""
        links, peers = self._links, self._peers
        inline = (call for call in links.calls if call.binding is Binding.INLINE)
        callees = (route_of(peers, call.request, None).callee for call in inline)
        present = {links.own.name, *(callee.extension for callee in callees if callee)}
        for member in {peer.member(name) for peer in peers for name in peer.symbols.classes}:
            fields, declared, lineage = [], peers.class_(member), peers.lineage(member)
            for owner in lineage:
                if owner.extension in present and (shape := links.shapes.get(owner)):
                    layout = self._layouts[
                        layout_on_card(peers[owner.extension], peers.class_(owner).layout)
                    ]
                    fields.append(
                        Object(shape.fields_at, shape.size - shape.fields_at, shape.kinds, layout)
                    )
            ancestors = frozenset(foreign_symbol(*ancestor) for ancestor in lineage)
            yield (
                foreign_symbol(*member),
                Class(ancestors, declared.kinds, declared.is_counted, tuple(fields)),
            )

    def _for_kernel(self, function: Function) -> Contract:
        """It passes whole arrays in RAM, and keeps nothing in registers."""
        arrays = [p.name for p in function.parameters if isinstance(p.type, RefType)]
        ends = [(proof.Part.OFFSET, 0), *[(proof.Part.LENGTH, APDU_SIZE)] * function.role.is_hook]
        bounds = (
            proof.Bound(((1, proof.Term(a, part)),), n, n) for a in arrays for part, n in ends
        )
        passed = proof.Claim(tuple(proof.Known(name, Kind.RAM) for name in arrays), tuple(bounds))
        parameters = tuple(replace(p, access=Access.KEEPS) for p in function.parameters)
        called = replace(function.bare(), parameters=parameters, requires=passed)
        return self._contract(self._links.own, called)._replace(changes=~0)

    def _contract(self, peer: Peer, function: Function, receiver: str | None = None) -> Contract:
        """The standard one, with the function's own precondition and postcondition."""
        types = [on_card(self._links, peer, parameter.type) for parameter in function.parameters]
        types[: receiver is not None] = [InstanceType(receiver)] if receiver else []
        entering, leaving = function.entry_claim, function.exit_claim
        results = [on_card(self._links, peer, function.result)] if function.result else []
        passed, given = (
            [
                (type, known.access, known.kinds)
                for type, known in zip(part, claim.variables, strict=True)
            ]
            for part, claim in ((types, entering), (results, leaving))
        )
        contract, places = standard_contract(
            self._layouts, passed, given, function.role is Role.METHOD
        )
        return contract._replace(
            requires=self._with_bounds(peer, contract.requires, entering, types, places),
            ensures=self._with_bounds(peer, contract.ensures, leaving, results, [contract.results]),
        )

    def _with_bounds(
        self,
        peer: Peer,
        whole: Claim,
        stated: proof.Claim,
        types: list[Type],
        places: list[tuple[int, ...]],
    ) -> Claim:
        """`whole` names each value by its position."""
        names = {known.name: str(index) for index, known in enumerate(stated.variables)}
        words, zeros, bounds = list(whole.words), list[Sum](), list[Sum]()
        bounded = {term.variable for bound in stated.bounds for _, term in bound.sum}
        for known, type, at in zip(stated.variables, types, places, strict=False):
            name, like = names[known.name], names.get(known.like or "")
            if isinstance(type, Int) and known.name in bounded:
                words.append(Word(name, at, Sum(type.range.low), (1 << type.bits) - 1))
            elif isinstance(type, RefType):
                words.append(Word(f"{name} tag", at[-1:], Sum(), 0xFF))
            if known.place:
                start: Address = (
                    self._links.address(peer.name, known.place.symbol) + known.place.start
                )
                zeros.append(Sum(start.offset, ((1, start.symbol), (-1, name))))
            if like:
                pairs = ((name, like), (end_of(name), end_of(like)), (f"{name} tag", f"{like} tag"))
                zeros += [Sum(0, ((1, a), (-1, b))) for a, b in pairs]
        for bound in stated.bounds:
            terms: list[tuple[int, str]] = []
            for factor, (variable, part) in bound.sum:
                name = names[variable]
                own = {proof.Part.OFFSET: f"{name} address", proof.Part.LENGTH: end_of(name)}.get(
                    part
                )
                terms += [(factor, own), (-factor, name)] if own else [(factor, name)]
            bounds += [] if bound.low is None else [Sum(-bound.low, tuple(terms))]
            bounds += [] if bound.high is None else [-Sum(-bound.high, tuple(terms))]
        return whole._replace(
            words=tuple(words), bounds=(*bounds, *zeros, *(-zero for zero in zeros))
        )


def _common(guards: tuple[str, ...], earlier: tuple[str, ...] | None) -> tuple[str, ...]:
    """Of two routes to one callee, the code may take either."""
    return guards if earlier is None else tuple(guard for guard in guards if guard in earlier)


def _decode(code: bytes, offset: int) -> Bytecode:
    item = bytecode.decode(memoryview(code)[offset:], offset)
    found = Bytecode(item.name, item.size, item.fields, item.targets)
    match item.operand:
        case bytecode.Slot(start, width):
            return found._replace(slot=range(start, start + width))
        case bytecode.FrameAddress(start):
            return found._replace(frame_address=start)
        case int(number) if code[offset] < bytecode.FIRST_WORD:
            size = {bytecode.BYTE_NUMBER: 1, bytecode.LONG_NUMBER: 4}.get(code[offset + 1])
            return found._replace(number=range(offset + 2, offset + 2 + size) if size else number)
        case int():
            return found._replace(number=range(offset + 1, offset + 3))
    return found
