"""Rewrites a module for what is exposed in it."""

import contextlib
import functools
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace

from facade.core.errors import RefusedError
from facade.core.model import (
    Const,
    Function,
    Invoke,
    Link,
    Module,
    Object,
    Operand,
    Return,
    Statement,
    Symbol,
    Variable,
)
from facade.core.scope import Scope
from facade.core.types import DATA, Does, FunctionType, Int, Kind, RefType, Type
from facade.operations import ACCESSES, DERIVING
from facade.operations.arithmetic import COMPARISONS, NULL_PAGE
from facade.tools import casts
from facade.tools.body import Body, at, count
from facade.tools.memory import frames
from facade.tools.memory.addresses import Addresses, Reach, aligned_part
from facade.tools.memory.encoding import FORM, Cell, Codec
from facade.tools.memory.exposure import Exposure
from facade.tools.memory.frames import ShortLocal
from facade.tools.memory.helpers import NULL, Helpers, if_inside, last_byte, part_of, trap_as_null
from facade.tools.memory.placement import Placement
from facade.tools.memory.short import ShortPointers
from facade.tools.names import WANTS_SMALL_CODE, Inlining
from facade.tools.points_to import Origin, PointsTo, Target
from facade.tools.pruning import without_unused

_FOLLOWING = (*ACCESSES, "slice", casts.MOVE_AS_BYTES, casts.CLEAR_AS_BYTES)
_SHORT = Int.U16
_FEW_FUNCTIONS = 4
_MOST_LOCALS = 4  # that are regions, since each is a hidden parameter
_NEAR_NULL = NULL_PAGE // 2


def lower(
    expose: Callable[[], Exposure],
    points_to: PointsTo,
    alignments: Mapping[str, int],
    texts: Collection[str],
) -> Module:
    # A function whose type is known outside can take no hidden parameter, and may do without.
    with contextlib.suppress(RefusedError):
        return _Lowering(expose(), points_to, alignments, texts, shortens_locals=True).module()
    return _Lowering(expose(), points_to, alignments, texts, shortens_locals=False).module()


class _Lowering:
    def __init__(
        self,
        exposure: Exposure,
        points_to: PointsTo,
        alignments: Mapping[str, int],
        texts: Collection[str],
        shortens_locals: bool,
    ) -> None:
        self.exposure, self.texts, self.helpers = exposure, texts, Helpers()
        self.placement = placement = Placement(exposure, points_to, alignments)
        self.locals = frames.region_candidates(
            exposure, points_to, placement.listed * shortens_locals
        )
        self.short = short = self._choose_short(points_to)
        exposure.short = short.places()
        self.listed = {item for item in placement.listed if item not in self.locals}
        expiring = {item.target for item in self.locals.values() if item.has_generation}
        self.may_expire = placement.expiring(self.listed | expiring)
        self.always_whole = placement.always_whole()
        in_frames = {item.region: item.size for item in self.locals.values()}
        in_frames |= {frames.EXPIRED: 0} if expiring else {}
        aligned = placement.alignments.keys() & exposure.symbols.objects
        self.addresses = Addresses(self.helpers, placement, short.statics(), aligned, in_frames)
        self.cleared = self._find_cleared()
        self.codec = Codec(self.helpers, self.addresses, meets_short=bool(self.cleared))

    def module(self) -> Module:
        module = self.exposure.module
        functions = [_Rewriter(self, scope).run() for scope in self.exposure.scopes.values()]
        objects = self.placement.arenas.joined([self._static(item) for item in module.objects])
        module = replace(
            module,
            functions=(*functions, *self.helpers.functions),
            objects=tuple(objects),
            layouts=(*module.layouts, *self.exposure.layouts),
        )
        regions = (item.region for item in self.locals.values())
        module = frames.with_hidden_parameters(module, self.listed, regions)
        module = without_unused(module, kept=[WANTS_SMALL_CODE])
        requests = map(Inlining.NEVER.request, self.helpers.large)
        asking = (Object(name, Kind.CONSTANT, 1) for name in requests)
        return replace(module, objects=(*module.objects, *asking))

    def _choose_short(self, points_to: PointsTo) -> ShortPointers:
        """A local that does not stay a region may lengthen the pointers to others."""
        while True:
            can_name = functools.partial(self.placement.can_be_short, frozenset(self.locals))
            short = ShortPointers(self.exposure, points_to, can_name)
            failed = self.locals.keys() & short.unfit_locals()
            if not (failed := failed or set(list(self.locals)[_MOST_LOCALS:])):
                return short
            self.locals = {key: item for key, item in self.locals.items() if key not in failed}

    def _find_cleared(self) -> range:
        """The bytes that the store of a short pointer must clear, since others may read them."""
        if self.short.reads_bytes_of_pointers() or self.placement.has_persistent_pointers:
            return range(_SHORT.size, DATA.size)
        return range(FORM, FORM + self.short.has_full_loads())

    def retyped(self, scope: Scope | None, item: Object) -> Object:
        """A local grows by its generation, or by the room to be aligned in."""
        type, more = self.exposure.type_of(scope, Symbol(item.name)), 0
        assert isinstance(type, RefType)
        if scope:
            local = self.locals.get(Target(Origin.LOCAL, item.name, scope.function.name))
            padding = self.placement.alignments.get(item.name, 1) - 1
            more = frames.GENERATION.size if local and local.has_generation else padding
        return replace(item, layout=type.layout, size=item.size + more)

    def _static(self, item: Object) -> Object:
        data, links = bytearray(item.data.ljust(item.size, b"\0")), []
        for link in map(self.placement.arenas.moved, item.links):
            if image := self._image(item, link):
                data[link.slot : link.slot + len(image)] = image
            else:
                links.append(link)
        if len(links) < len(item.links):
            item = replace(item, data=bytes(data).rstrip(b"\0"))
        return replace(self.retyped(None, item), links=tuple(links))

    def _image(self, item: Object, link: Link) -> bytes | None:
        """None if it stays a link."""
        exposure = self.exposure
        key = link.slot % exposure.symbols.layouts[item.layout].size
        place = exposure.place(None, Symbol(item.name), key)
        is_short = place in exposure.short
        if not (is_short or exposure.is_encoded_link(item, link)):
            return None
        if link.symbol in exposure.symbols.functions:
            return self.codec.number_of(link.symbol).to_bytes(_SHORT.size, "little")
        # One that a short pointer would be stored as has the same bytes, to `memcmp`.
        is_struct = place and casts.is_struct(exposure.declared_type(place))
        if is_short or (is_struct and self.addresses.is_short(link.symbol)):
            return self.codec.address(link).to_bytes(_SHORT.size, "little")
        return self.codec.image(link)


class _Rewriter:
    """Of one function. Its methods take the operands as they were, which the analyses know."""

    def __init__(self, lowering: _Lowering, scope: Scope) -> None:
        self._lowering, self._scope = lowering, scope
        self._exposure, self._placement = lowering.exposure, lowering.placement
        self._addresses, self._codec = lowering.addresses, lowering.codec
        self._helpers = lowering.helpers
        self._body = Body(scope.function.source, within="memory")
        self._position = 0
        invokes = [item for item in scope.function.code if isinstance(item, Invoke)]
        self._variable_arrays = [item for item in invokes if item.method == casts.STANDS_FOR]
        written = Counter(item.target for item in invokes)
        written.update(item.name for item in scope.function.parameters)
        self._definitions = {item.target: item for item in invokes if written[item.target] == 1}

    def run(self) -> Function:
        scope, body, function = self._scope, self._body, self._scope.function
        for name in scope.variables:
            is_short = self._is_short(Variable(name))
            body.variables[name] = _SHORT if is_short else self._type_of(Variable(name))
        signature = self._exposure.type_of(None, Symbol(function.name))
        assert isinstance(signature, FunctionType)
        for local in self._lowering.locals.values():
            if local.target.function == function.name:
                local.enter(body)
        for self._position, statement in enumerate(function.code):
            body.source = statement.source
            self._statement(statement, signature.result)
        given = tuple(replace(p, type=body.variables.pop(p.name)) for p in function.parameters)
        body.objects = [self._lowering.retyped(scope, item) for item in function.objects]
        bare = replace(function, variables=(), objects=(), code=())
        return body.before(replace(bare, parameters=given, result=signature.result))

    # Operands

    def _is_short(self, operand: Operand) -> bool:
        return self._lowering.short.is_short(self._scope, operand)

    def _is_pointer(self, operand: Operand) -> bool:
        return isinstance(self._scope.type_of(operand), RefType | FunctionType)

    def _is_code(self, operand: Operand) -> bool:
        return isinstance(self._scope.type_of(operand), FunctionType)

    def _type_of(self, operand: Operand, index: int = 0) -> Type:
        """When it is not short. A null goes by its index among the statement's operands."""
        type = self._exposure.type_of(self._scope, operand, (self._position, index))
        assert type is not None
        return type

    def _local(self, symbol: Operand) -> Target:
        assert isinstance(symbol, Symbol)
        return Target(Origin.LOCAL, symbol.name, self._scope.function.name)

    def _statics(self, pointer: Operand) -> list[str]:
        targets = self._placement.targets(self._scope, pointer)
        return [item.name for item in targets if item.origin is Origin.STATIC]

    def _locals(self, pointer: Operand) -> list[ShortLocal]:
        targets = self._placement.targets(self._scope, pointer)
        return [item for item in self._lowering.locals.values() if item.target in targets]

    def _in_frames(self, pointer: Operand) -> list[str]:
        """The regions of the locals that it may name."""
        named = self._locals(pointer)
        may_expire = any(item.has_generation for item in named) and not self._is_own(pointer)
        return [*(item.region for item in named), *[frames.EXPIRED] * may_expire]

    def _is_own(self, pointer: Operand) -> bool:
        """Whether it is made of a symbol, in this call."""
        while isinstance(pointer, Variable) and pointer.name in self._definitions:
            definition = self._definitions[pointer.name]
            if definition.method not in (*DERIVING, casts.CAST):
                break
            pointer = definition.receiver
        return isinstance(pointer, Symbol)

    def _reach(self, pointer: Operand) -> Reach:
        targets = self._placement.targets(self._scope, pointer) - self._lowering.locals.keys()
        is_whole = {item.origin for item in targets} <= {Origin.STATIC, Origin.FUNCTION}
        return self._addresses.reach([*self._statics(pointer), *self._in_frames(pointer)], is_whole)

    def _functions(self, pointer: Operand, typed: Operand) -> tuple[str, ...]:
        """Those that a pointer may name, and that can be called as the `typed` operand is."""
        exposure, declared = self._exposure, self._scope.type_of(typed)
        assert declared is not None
        targets = sorted(self._placement.targets(self._scope, pointer))
        return tuple(
            item.name
            for item in targets
            if item.origin is Origin.FUNCTION
            and exposure.has_shape(item.name, declared)
            and exposure.type_of(None, Symbol(item.name)) == self._type_of(typed)
        )

    def _may_be_null(self, pointer: Operand) -> bool:
        while isinstance(pointer, Variable) and pointer.name in self._definitions:
            definition = self._definitions[pointer.name]
            if definition.method not in ("+", "step", casts.CAST):
                return definition.method != "slice"
            pointer = definition.receiver
        return not isinstance(pointer, Symbol)

    def _full(self, operand: Operand, index: int = 0) -> Operand:
        """The operand as a reference or as code, if it is a pointer."""
        body, scope, alignments = self._body, self._scope, self._placement.alignments
        match operand:
            case Const(_, RefType() | FunctionType()):
                return Const(0, self._type_of(operand, index))
            case Symbol(name) if name in scope.frame and name in alignments:
                return aligned_part(body, operand, scope.frame[name].size, alignments[name])
            case Symbol(name) if name in scope.frame:
                local = self._lowering.locals.get(self._local(operand))
                return local.without_generation(body) if local and local.has_generation else operand
            case Symbol(name):
                return self._placement.arenas.whole(body, name)
        return self._from_address(operand, operand) if self._is_short(operand) else operand

    def _from_address(self, address: Operand, pointer: Operand) -> Operand:
        """The full form of the pointer that has this address."""
        if self._is_code(pointer):
            among = self._functions(pointer, pointer)
            return self._codec.code(self._body, address, self._type_of(pointer), among)
        return self._addresses.widened(self._body, address, self._reach(pointer))

    def _address(self, pointer: Operand, value: Operand | None = None) -> Operand:
        """The short form. `value` is the full one, if the pointer's variable does not hold it."""
        if value is None and (isinstance(pointer, Const) or self._is_short(pointer)):
            return count(0) if isinstance(pointer, Const) else pointer
        if isinstance(pointer, Symbol):
            local = self._lowering.locals.get(self._local(pointer))
            if known := self._addresses.of_object(local.region if local else pointer.name):
                return count(known)
        value = value or self._full(pointer)
        if self._is_code(pointer):
            among = self._functions(pointer, pointer)
            return self._codec.code_number(self._body, value, self._type_of(pointer), among)
        reach, may_be_null = self._reach(pointer), self._may_be_null(pointer)
        return self._addresses.of(self._body, value, reach, may_be_null)

    def _as(self, type: Type | None, operand: Operand, index: int = 0) -> Operand:
        """The operand, for a slot, a parameter or a result of that type."""
        is_short = type == _SHORT and self._is_pointer(operand)
        return self._address(operand) if is_short else self._full(operand, index)

    def _assign(self, target: Variable, value: Operand, is_short: bool) -> None:
        if is_short != self._is_short(target):
            value = self._from_address(value, target) if is_short else self._address(target, value)
        self._body.assign(target, value)

    def _emit(self, invoke: Invoke, result: Type | None) -> None:
        """Converts the result, if its type is not the target's."""
        body = self._body
        if invoke.target is None or result is None or result == body.variables[invoke.target]:
            body.code.append(invoke)
        else:
            value = body.variable(result)
            body.code.append(replace(invoke, target=value.name))
            self._assign(Variable(invoke.target), value, is_short=result == _SHORT)

    # Statements

    def _statement(self, statement: Statement, result: Type | None) -> None:
        body = self._body
        if isinstance(statement, Return) and statement.value:
            value = self._as(result, statement.value)
            for item in self._variable_arrays if self._is_pointer(statement.value) else ():
                if self._local(item.receiver) in self._placement.targets(
                    self._scope, statement.value
                ):
                    with if_inside(body, last_byte(body, value), Variable(item.target or "")):
                        frames.trap_as_outliving(body)  # it returns its array of variable length
            body.code.append(replace(statement, value=value))
        elif isinstance(statement, Invoke) and not casts.is_arithmetic(statement, self._scope):
            self._check_alive(statement)
            with body.accessing(statement.is_volatile):
                self._invoke(statement)
        else:
            body.code.append(statement)

    def _check_alive(self, invoke: Invoke) -> None:
        """An access through a short pointer makes this check by itself."""
        followed = invoke.operands[: 2 if invoke.method == "move" else invoke.method in _FOLLOWING]
        for pointer in followed:
            if not self._is_short(pointer):
                if (self._scope.function.name, pointer) in self._lowering.may_expire:
                    frames.check_alive(self._body, pointer)
            elif not _is_access(invoke) and frames.EXPIRED in self._in_frames(pointer):
                frames.check_alive(self._body, self._full(pointer))

    def _invoke(self, invoke: Invoke) -> None:
        body, receiver, target = self._body, invoke.receiver, Variable(invoke.target or "")
        has_short = self._is_short(receiver) or self._is_short(target)
        match invoke.method, invoke.arguments:
            case _ if _is_access(invoke):
                self._access(invoke)
            case "copy" | "+" | "step", _ if has_short:
                self._assign(target, self._moved(invoke), is_short=True)
            case "step", _ if self._type_of(receiver) == DATA:
                distance, method = (
                    self._distance(invoke),
                    "+" if self._is_exposed(receiver) else "step",
                )
                body.assign(target, body.invoke(DATA, self._full(receiver), method, distance))
            case casts.CAST, _:
                self._cast(receiver, target)
            case casts.FROM_ADDRESS, _ if has_short:
                body.assign(target, receiver)
            case casts.FROM_ADDRESS, _:
                objects = self._placement.addressed(self._scope, receiver)
                body.assign(target, self._addresses.pointer(body, receiver, objects))
            case _ if casts.is_address(invoke) and (has_short or self._reach(receiver).ends):
                body.assign(target, self._address(receiver))
            case method, (other,) if method in (*COMPARISONS, "-") and self._are_short(invoke):
                a, b = self._address(receiver), self._address(other)
                body.assign(target, body.invoke(_SHORT if method == "-" else Int.U8, a, method, b))
            case casts.MOVE_AS_BYTES | casts.CLEAR_AS_BYTES, _:
                body.assign(target, self._as_bytes(invoke))
            case "call", _:
                self._call(invoke)
            case casts.STANDS_FOR, (array,):
                body.assign(target, array)
                if (local := self._local(receiver)) in self._lowering.listed:
                    frames.stand_for(body, local, array)
            case _:
                first, *rest = (
                    self._full(item, index) for index, item in enumerate(invoke.operands)
                )
                new = replace(invoke, receiver=first, arguments=tuple(rest))
                self._emit(new, self._type_of(target) if invoke.target else None)

    def _call(self, invoke: Invoke) -> None:
        """A short pointer to one of a few functions chooses among direct calls."""
        body, pointer, signature = self._body, invoke.receiver, self._type_of(invoke.receiver)
        assert isinstance(signature, FunctionType)
        pairs = enumerate(zip(signature.parameters, invoke.arguments, strict=True), 1)
        values = tuple(self._as(type, item, index) for index, (type, item) in pairs)
        among = self._functions(pointer, pointer) if self._is_short(pointer) else ()
        # To a function that declares its effects, the call of a pointer is one.
        is_limited = self._scope.function.does is not Does.ALL
        if is_limited or not 0 < len(among) <= _FEW_FUNCTIONS:
            call = replace(invoke, receiver=self._full(pointer), arguments=values)
            self._emit(call, signature.result)
            return
        labels, done = [body.new_label() for _ in among], body.new_label()
        for name, label in zip(among, labels, strict=True):
            body.jump_when(pointer, "==", count(self._codec.number_of(name)), label)
        trap_as_null(body)
        for name, label in zip(among, labels, strict=True):
            body.label(label)
            self._emit(replace(invoke, receiver=Symbol(name), arguments=values), signature.result)
            body.jump(done)
        body.label(done)

    def _is_exposed(self, operand: Operand) -> bool:
        return not isinstance(operand, Const) and self._exposure.is_exposed(self._scope, operand)

    def _are_short(self, invoke: Invoke) -> bool:
        """Whether one operand is, and the other has an address that tells it from all else."""
        return any(map(self._is_short, invoke.operands)) and all(
            self._is_code(item) or self._reach(item).is_whole for item in invoke.operands
        )

    def _distance(self, invoke: Invoke) -> Operand:
        """Of a `+` or a `step`, in bytes. The front end has checked that it fits."""
        if invoke.method == "+":
            return invoke.arguments[0]
        size = self._scope.layout_of(invoke.receiver).size
        return self._body.invoke(Int.I16, invoke.arguments[0], "*", at(size))

    def _moved(self, invoke: Invoke) -> Operand:
        body, address = self._body, self._address(invoke.receiver)
        if invoke.method == "copy":
            return address
        distance = body.invoke(_SHORT, self._distance(invoke), "copy")
        return body.invoke(_SHORT, address, "+", distance)

    def _as_bytes(self, invoke: Invoke) -> Operand:
        *source, size = invoke.arguments
        target = self._full(invoke.receiver)
        if not (self._is_exposed(invoke.receiver) or target == NULL):
            return size
        if source:
            self._body.perform(target, "move", self._full(source[0], 1), size)
        else:
            self._body.perform(target, "fill", Const(0, Int.U8), size)
        return count(0)

    def _cast(self, pointer: Operand, target: Variable) -> None:
        """As a pointer to data, or to a function of another type, one to code is its number."""
        body = self._body
        declared = (self._scope.type_of(item) or DATA for item in (pointer, target))
        is_alike = casts.erased(next(declared)) == casts.erased(next(declared))
        is_same = is_alike and self._type_of(pointer) == self._type_of(target)
        if is_same and not (self._is_short(pointer) or self._is_short(target)):
            body.assign(target, self._full(pointer))
        elif self._is_code(pointer) and not (self._is_code(target) or self._is_short(target)):
            body.assign(target, body.invoke(DATA, NULL, "+", self._address(pointer)))
        else:
            self._assign(target, self._address(pointer), is_short=True)

    # Memory

    def _access(self, invoke: Invoke) -> None:
        """A load, a store or a slice."""
        body, base, start = self._body, invoke.receiver, casts.literal(invoke)
        if not self._is_short(base):
            self._access_through(invoke, self._full(base), start)
            return
        anchor = self._lowering.short.anchor(self._scope, base, start)
        address = body.invoke(_SHORT, base, "+", count(anchor))
        names = (name for name in self._statics(base) if self._may_follow(base, name))
        reach = self._addresses.reach([*names, *self._in_frames(base)], is_whole=True)
        start -= anchor
        target = Variable(invoke.target or "")
        stays_short = invoke.method == "slice" and self._is_short(target)
        size, layout = start + self._size_of(invoke), self._scope.layout_of(base)
        if layout.name in self._lowering.always_whole:  # then one check serves all the fields
            size = max(size, layout.size - anchor)
        # It is null if the member that `container_of` was given is.
        member = self._lowering.short.anchor(self._scope, base, _NEAR_NULL)
        origin = body.invoke(_SHORT, base, "+", count(member))
        for reference in self._addresses.followed(body, address, reach, size, origin):
            if not stays_short:
                self._access_through(invoke, reference, start)
        if stays_short:
            body.assign(target, body.invoke(_SHORT, address, "+", count(start)))

    def _may_follow(self, pointer: Operand, name: str) -> bool:
        """The analysis confuses all pointers in a pool or a union. Yet C does not let a program
        reach a constant as a struct that has nothing in common with it."""
        symbols, type = self._exposure.symbols, self._scope.type_of(pointer)
        item = symbols.objects[name]
        if item.kind is not Kind.CONSTANT or not casts.is_struct(type):
            return True
        layouts = self._scope.layout_of(pointer), symbols.layouts[item.layout]
        ours, theirs = ({casts.erased(slot.type) for slot in it.slots} for it in layouts)
        is_unlike = ours and theirs and ours.isdisjoint(theirs)
        return not (is_unlike or name in self._lowering.texts)

    def _size_of(self, invoke: Invoke) -> int:
        if invoke.method == "slice":
            return casts.literal(invoke, 1)
        type = self._scope.type_of(_value_of(invoke))
        assert type is not None
        return type.size

    def _access_through(self, invoke: Invoke, base: Operand, start: int) -> None:
        exposure, value = self._exposure, _value_of(invoke)
        if exposure.is_encoded(invoke, self._scope):
            self._access_bytes(invoke, base, start)
            return
        place = exposure.place(self._scope, invoke.receiver, casts.literal(invoke))
        is_short = invoke.method != "slice" and self._is_pointer(value) and place in exposure.short
        type = _SHORT if is_short else self._type_of(value, 2)
        rest = [self._as(type, value, 2)] if invoke.method == "store" else invoke.arguments[1:]
        self._emit(replace(invoke, receiver=base, arguments=(at(start), *rest)), type)

    def _access_bytes(self, invoke: Invoke, base: Operand, start: int) -> None:
        """Loads or stores a pointer in exposed memory."""
        body, scope, pointer = self._body, self._scope, _value_of(invoke)
        is_code = self._is_code(pointer)
        if not (is_code or self._is_short(invoke.receiver)):  # all its bytes must be there
            part_of(body, base, start, DATA.size)
        target = Variable(invoke.target) if invoke.target else None
        if target and (is_code or self._is_short(pointer)):
            self._assign(target, self._load_short(pointer, base, start), is_short=True)
        elif not target and (is_code or self._lowering.short.is_stored_short(scope, pointer)):
            self._store_short(pointer, base, start)
        else:
            cell = Cell(base, start, self._placement.is_in_arena(scope, invoke.receiver))
            objects = self._placement.objects(scope, pointer)
            if target:
                body.assign(target, self._codec.load(body, cell, objects))
            else:
                self._codec.store(body, cell, self._full(pointer), objects)

    def _store_short(self, pointer: Operand, base: Operand, start: int) -> None:
        body, address = self._body, self._address(pointer)
        for offset in () if self._is_code(pointer) else reversed(self._lowering.cleared):
            body.perform(base, "store", at(start + offset), Const(0, Int.U8))
        body.perform(base, "store", at(start), address)
        for local in self._each_with_generation(pointer, address):
            cell = part_of(body, base, start, DATA.size), DATA
            self._helpers.call(body, None, local.store_generation, None, cell, is_large=True)

    def _load_short(self, pointer: Operand, base: Operand, start: int) -> Operand:
        body, call = self._body, self._helpers.call
        address = body.invoke(_SHORT, base, "load", at(start))
        assert isinstance(address, Variable)
        for local in self._each_with_generation(pointer, address):
            cell = part_of(body, base, start, DATA.size), DATA
            dead = self._addresses.virtual[frames.EXPIRED]
            body.assign(address, call(body, _SHORT, local.load_if_alive, dead, cell, is_large=True))
        return address

    def _each_with_generation(self, pointer: Operand, address: Operand) -> Iterator[ShortLocal]:
        """The code that the caller writes for a local runs if the address is of that local."""
        for local in () if self._is_code(pointer) else self._locals(pointer):
            if local.has_generation:
                with self._addresses.if_near(self._body, address, local.region):
                    yield local


def _is_access(invoke: Invoke) -> bool:
    """Whether it reaches a constant number of bytes."""
    is_slice = invoke.method == "slice" and isinstance(invoke.arguments[1], Const)
    return is_slice or invoke.method in ("load", "store")


def _value_of(access: Invoke) -> Operand:
    """What a load or a slice gives, or a store takes."""
    return Variable(access.target) if access.target else access.arguments[1]
