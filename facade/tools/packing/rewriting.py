"""Rewrites a function for the chosen formats and the new layouts."""

from collections import Counter
from dataclasses import replace

from facade.core.model import Const
from facade.core.types import DATA, Int, Kind, Range, Type
from facade.operations import TRANSFERS
from facade.operations.arithmetic import COMPARISONS
from facade.tools.packing.flows import (
    MOVING,
    OFFSETS,
    Extent,
    Flows,
    Targets,
    extents_of,
)
from facade.tools.packing.formats import Formats
from facade.tools.packing.forms import Converter, Form, Guarded, Number, Part, Reference
from facade.tools.packing.layouts import FLAG, OFFSET, Layouts
from facade.tools.packing.records import (
    Field,
    QualifiedName,
    Record,
    displacement_of,
    is_reference,
)
from facade.tools.ssa.aliasing import size_reached
from facade.tools.ssa.building import Builder, displacement
from facade.tools.ssa.graph import (
    PARAMETER,
    Block,
    ExitKind,
    Graph,
    Named,
    Node,
    Value,
    constant,
)

_ONE_BYTE = Const(1, Int.U16)


class Rewriter:
    """The analysis goes on reading the old nodes, so each that has a reference is made anew."""

    def __init__(self, graph: Graph, flows: Flows, formats: Formats, layouts: Layouts) -> None:
        self.graph = graph
        self.hidden: dict[QualifiedName, Node] = {}  # parameters for objects of the callers
        self.calls: list[Node] = []
        self._flows, self._records = flows, flows.records
        self._formats, self._layouts = formats, layouts
        self._nodes: list[Node] = []
        self._build = Builder(self._add, graph.source)
        self._convert = Converter(self._build, layouts, self._base)
        self._forms: dict[Value, Form] = {}
        self._arguments = list(graph.parameters)
        self._parameters: dict[Block, list[Node]] = {}
        self._other_uses: Counter[Value] = graph.use_counts()
        self._other_uses.subtract(
            node.operands[0] for node in graph.nodes() if node.method in ("load", "store")
        )

    def rewrite_code(self) -> None:
        for block in self.graph.blocks:
            self._nodes, self._build.source = [], block.exit.source
            self._parameters[block] = [p for old in block.parameters for p in self._parameter(old)]
            for node in block.nodes:
                self._build.source = node.source
                self._node(node)
            self._build.source = block.exit.source
            self._exit(block)
            block.nodes = self._nodes

    def rewrite_signature(self) -> None:
        """It comes last, since callers go by the old one."""
        graph = self.graph
        for block, parameters in self._parameters.items():
            block.parameters = parameters
        graph.parameters.extend(self.hidden.values())
        forms = ((self._forms.get(old), kinds) for old, kinds in graph.kinds.items())
        graph.kinds = {new: kinds for new, kinds in forms if isinstance(new, Node)}
        graph.kinds |= {p: Kind.RAM for at, p in self.hidden.items() if at in self._records.objects}
        graph.locals = {name: self._layouts.object((graph.name, name)) for name in graph.locals}
        if graph in self._flows.merges:
            graph.result = self._result_type(graph)

    def whole(self, symbol: QualifiedName) -> Value:
        """A reference to all of an object, or to the array behind a parameter."""
        owner, name = symbol
        is_object = symbol in self._records.objects
        type = self._layouts.type(self._records.of_object(symbol)) if is_object else DATA
        if owner not in ("", self.graph.name):
            if symbol not in self.hidden:
                self.hidden[symbol] = Node(PARAMETER, [], type, self.graph.source, "base")
            return self.hidden[symbol]
        return Named(name, type) if is_object else self._arguments[int(name)]

    def _result_type(self, graph: Graph) -> Type | None:
        types = self._convert.types(self._formats.of.get(graph), self._flows.merges[graph], True)
        return next(iter(types), None)

    def _add(self, node: Node) -> Node:
        self._nodes.append(node)
        return node

    def _base(self, extent: Extent, pointee: Record | None) -> Value:
        whole, type = self.whole(extent.symbol), self._layouts.type(pointee)
        if extent.start is None or extent.length is None:
            return whole
        if extent.parameter is not None:
            start, length = displacement(extent.start), Const(extent.length, Int.U16)
            return self._build.invoke(DATA, whole, "slice", start, length)
        record = self._records.of_object(extent.symbol)
        if extent.length == self._records.objects[extent.symbol].size and whole.type == type:
            return whole
        first, size = self._layouts.part(extent)
        if record and whole.type != DATA:
            count, first = divmod(first, self._layouts.size(record))
            whole = self._convert.moved(whole, record, displacement(count))
        return self._build.invoke(type, whole, "slice", displacement(first), Const(size, Int.U16))

    def _pointer(self, value: Value, targets: Targets, pointee: Record | None = None) -> Reference:
        """Null is of the given record, as it has none of its own."""
        if isinstance(value, Const):
            return Reference(value, targets, pointee)
        pointee = self._records.of_value(self.graph, value)
        if isinstance(value, Named):
            return Reference(self.whole(self._records.symbol(self.graph, value)), targets, pointee)
        form = self._forms[value]
        if isinstance(form, Const):
            form = Const(0, self._layouts.type(pointee))
        return Reference(form, targets, pointee)

    def _operand(self, node: Node, position: int) -> Reference:
        pointer = self._pointer(node.operands[position], self._flows.operand(node, position))
        if not isinstance(node.operands[position], Const):
            return pointer
        if record := self._records.of_receiver(node):
            return Reference(Const(0, self._layouts.type(record)), pointer.targets, record)
        return pointer

    def _parameter(self, old: Node) -> list[Node]:
        if not is_reference(old):
            return [old]
        format, pointee = self._formats.of.get(old), self._records.of_value(self.graph, old)
        types = self._convert.types(format, pointee, False)
        if types == [old.type]:
            new = [old]
        else:
            new = [Node(PARAMETER, [], type, old.source, old.name) for type in types]
        is_followed = old not in self._formats.unfollowed
        self._forms[old] = self._convert.unpack(list(new), format, False, is_followed)
        return new

    def _passed(self, value: Value, targets: Targets, cell: Node) -> list[Value]:
        if not is_reference(value):
            return [value]
        pointer = self._pointer(value, targets, self._flows.merges[cell])
        return self._convert.pack(pointer, self._formats.of.get(cell), False)

    def _exit(self, block: Block) -> None:
        exit = block.exit
        for edge in exit.edges:
            edge.arguments = [
                value
                for at, cell in enumerate(edge.target.parameters)
                for value in self._passed(edge.arguments[at], self._flows.argument(edge, at), cell)
            ]
        if exit.kind is ExitKind.RETURN and exit.value is not None and is_reference(exit.value):
            pointee = self._records.of_result(self.graph)
            pointer = self._pointer(exit.value, self._flows.returned(block), pointee)
            values = self._convert.pack(pointer, self._formats.of.get(self.graph), True)
            exit.value = next(iter(values), None)

    # Nodes

    def _node(self, node: Node) -> None:
        if callee := self._records.callee(node):
            self._call(node, callee)
        elif not (is_reference(node) or any(map(is_reference, node.operands))):
            self._nodes.append(node)
        elif held := self._records.field_of(node):
            self._slot(node, held)
        elif not is_reference(node.operands[0]) and node.method not in TRANSFERS:
            self._unchanged(node)
        elif node.method in ("load", "store"):
            receiver = self._operand(node, 0)
            at = displacement(self._layouts.position(receiver.pointee, displacement_of(node)))
            self._remake(node, self._convert.accessed(receiver), at, *node.operands[2:])
        elif node.method == "slice":
            self._slice(node)
        elif node.method in MOVING:
            self._move(node)
        elif node.method in TRANSFERS:
            self._transfer(node)
        elif node.method in (*COMPARISONS, "-"):
            node.replacement = self._relation(node)
        else:
            self._unchanged(node)

    def _remake(self, node: Node, *operands: Value) -> Node:
        new = self._add(replace(node, operands=list(operands)))
        if is_reference(node):
            new.type = self._layouts.type(self._records.of_value(self.graph, node))
            self._forms[node] = new
        else:
            node.replacement = new
        return new

    def _unchanged(self, node: Node) -> None:
        operands = [
            self._convert.full(self._operand(node, position))
            if is_reference(value) and (position == 0 or not isinstance(value, Const))
            else value
            for position, value in enumerate(node.operands)
        ]
        self._remake(node, *operands)

    def _call(self, node: Node, callee: Graph) -> None:
        arguments = [
            value
            for at, parameter in enumerate(callee.parameters, 1)
            for value in self._passed(node.operands[at], self._flows.operand(node, at), parameter)
        ]
        new = self._remake(node, node.operands[0], *arguments)
        self.calls.append(new)
        if is_reference(node):
            new.type = self._result_type(callee)
            values: list[Value] = [new] if new.type else []
            self._forms[node] = self._convert.unpack(values, self._formats.of.get(callee), True)

    def _slot(self, node: Node, held: Field) -> None:
        format, pointee = self._formats.of.get(held), self._records.pointee(held)
        record = self._operand(node, 0)
        receiver = self._convert.accessed(record)
        at = self._layouts.position(record.pointee, displacement_of(node))
        types = self._convert.types(format, pointee, True)
        values: list[Value] = []
        if node.method == "store":
            targets = self._flows.stored(node) if format else self._flows.operand(node, 2)
            pointer = self._pointer(node.operands[2], targets, pointee)
            values = self._convert.pack(pointer, format, True)
        if not types and node.method == "store":  # nothing reads it, but it leaves no gap in a run
            self._build.store(receiver, at, Const(0, FLAG))
        elif not types:  # the slot must still be there
            self._build.invoke(DATA, receiver, "slice", displacement(at), _ONE_BYTE)
        for position, type in enumerate(types):
            if node.method == "store":
                self._build.store(receiver, at, values[position])
            else:
                values.append(self._build.load(type, receiver, at))
            self._nodes[-1].is_volatile, self._nodes[-1].name = node.is_volatile, node.name
            at += type.size
        if node.method == "load":
            is_followed = node not in self._formats.unfollowed
            self._forms[node] = self._convert.unpack(values, format, True, is_followed)

    def _slice(self, node: Node) -> None:
        whole, size = self._operand(node, 0), node.operands[2]
        start = displacement_of(node)
        if whole.pointee and isinstance(size, Const):
            start, length = self._layouts.shrunk(whole.pointee, start, size.value)
            size = Const(length, Int.U16)
        reference = (
            self._convert.accessed(whole) if size_reached(node) else self._convert.full(whole)
        )
        self._remake(node, reference, displacement(start), size)

    def _transfer(self, node: Node) -> None:
        """Null is a reference to no bytes, so it traps only if there are any, or if it is moved."""
        build, count, operands = self._build, node.operands[-1], list(node.operands)
        checked: list[Value] = []
        for position in (p for p, value in enumerate(operands) if is_reference(value)):
            pointer = self._operand(node, position)
            if pointer.extent and pointer.may_be_null:
                for earlier in checked:  # its trap comes first
                    build.invoke(DATA, earlier, "slice", displacement(0), count)
                is_empty = build.binary(count, "==", 0)
                if pointer.may_be_moved_null:
                    at_start = build.binary(self._convert.offset(pointer), "==", 0)
                    is_empty = build.binary(is_empty, "&", at_start)
                build.check_present(build.binary(self._convert.present(pointer), "|", is_empty))
            operands[position] = self._convert.unguarded(pointer, is_exact=not constant(count))
            checked.append(operands[position])
        self._remake(node, *operands)

    def _move(self, node: Node) -> None:
        pointer = self._operand(node, 0)
        is_exact = node.method == "step" or self._other_uses[node] > 0
        reference = self._convert.unguarded(pointer, is_exact)
        if pointer.pointee is None:
            moved: Value = self._remake(node, reference, node.operands[1])
        else:
            moved = self._step(node, pointer, reference)
        if pointer.extent and pointer.may_be_null:
            self._forms[node] = Guarded(self._convert.present(pointer), moved, pointer.extent)
        else:
            self._forms[node] = moved

    def _step(self, node: Node, pointer: Reference, reference: Value) -> Value:
        """It traps just where it did, whatever the size of the records now."""
        build, record, count = self._build, pointer.pointee, node.operands[1]
        assert record is not None
        size, safe = self._layouts.size(record), self._layouts.safe_counts(node)
        if size == record.layout.size and reference.type != DATA:
            return self._remake(node, reference, count)
        if safe is None:
            self._check(count, Range(-(-OFFSETS.low // size), OFFSETS.high // size))
            return self._remake(node, reference, build.binary(count, "*", size))
        if safe != OFFSETS:
            self._check(count, safe)
        index = build.binary(count, "*", size) if reference.type == DATA else count
        return self._convert.moved(reference, record, index)

    def _check(self, count: Value, allowed: Range) -> None:
        if allowed != OFFSETS:
            above = self._build.binary(self._build.convert(count, Int.U16), "-", allowed.low)
            limit = Const(allowed.high - allowed.low + 1, Int.U16)
            self._build.invoke(None, above, "below", limit)

    def _relation(self, node: Node) -> Value:
        build, convert, method = self._build, self._convert, node.method
        a, b = self._operand(node, 0), self._operand(node, 1)
        record = a.pointee or b.pointee
        a, b = replace(a, pointee=record), replace(b, pointee=record)
        if method in ("==", "!="):
            for pointer, other in ((a, b), (b, a)):
                if isinstance(other.form, Const) and (test := self._null_test(pointer, method)):
                    return test
        is_alike = (
            bool(a.extent or b.extent)
            and extents_of(a.targets) == extents_of(b.targets) != []
            and not any(pointer.may_be_null and not pointer.extent for pointer in (a, b))
        )
        match a.form, b.form:
            case Number(x, format), Number(y, twin) if format == twin and method != "-":
                return build.binary(x, method, y)
        x, y = (
            convert.unguarded(p, is_exact=True) if is_alike else convert.full(p) for p in (a, b)
        )
        result = build.invoke(node.type, x, method, y)
        if is_alike and method in ("==", "!="):
            alike = build.binary(convert.present(a), method, convert.present(b))
            return build.binary(result, "&" if method == "==" else "|", alike)
        return result

    def _null_test(self, pointer: Reference, method: str) -> Value | None:
        if not pointer.may_be_null:
            return Const(int(method == "!="), FLAG)
        if pointer.extent is None and not isinstance(pointer.form, Part):
            return None
        if isinstance(pointer.form, Number):
            least = self._layouts.code(pointer.form.format).least
            return self._build.binary(pointer.form.value, ">=" if method == "!=" else "<", least)
        address = self._convert.present(pointer)
        if pointer.may_be_moved_null:
            flag = self._build.convert(address, OFFSET)
            address = self._build.binary(flag, "|", self._convert.offset(pointer))
        return self._build.binary(address, method, 0)
