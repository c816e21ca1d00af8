"""Which records must have one layout, by unification along the flow of references.

Records of one declared type that never meet get different layouts, so each packs by itself.
"""

from dataclasses import dataclass, field

from facade.core.model import Link, Object
from facade.core.types import BYTES, Kind, Layout, RefType, Slot, Type
from facade.tools.ssa.graph import Graph, Named, Node, Value, constant
from facade.tools.ssa.program import Program, callee_of

_MOST_PARAMETERS = 12  # of a function whose signature may grow

QualifiedName = tuple[str, str]  # an object: the function that it is local to, or "", and its name


@dataclass(eq=False)
class Record:
    layout: Layout
    fields: dict[int, "Field"]  # the slots of references, by their offsets
    parent: "Record | None" = None

    @property
    def root(self) -> "Record":
        record = self
        while record.parent:
            record.parent = record = record.parent.parent or record.parent
        return record

    def field(self, offset: int) -> "Field":
        return self.fields[offset].root

    def field_at(self, offset: int) -> "Field | None":
        return self.field(offset) if offset in self.fields else None


@dataclass(eq=False)
class Field:
    """Slots that must hold their references in one form."""

    slot: Slot
    pointee: Record | None = None  # made when it is first asked for, since types are recursive
    is_open: bool = False  # code that the module does not show may use it
    parent: "Field | None" = None
    objects: dict[QualifiedName, Object] = field(default_factory=dict)
    is_loaded: bool = False
    is_stored: bool = False

    @property
    def root(self) -> "Field":
        found = self
        while found.parent:
            found.parent = found = found.parent.parent or found.parent
        return found

    @property
    def is_in_ram(self) -> bool:
        return all(item.kind is Kind.RAM for item in self.objects.values())


def is_reference(value: Value | None) -> bool:
    return value is not None and isinstance(value.type, RefType)


def displacement_of(access: Node) -> int:
    return constant(access.operands[1]) or 0


class Records:
    """None stands for the record of a reference into plain bytes."""

    def __init__(self, program: Program) -> None:
        self.program = program
        closed = program.closed()
        self.closed = {  # the functions whose signatures are ours to change
            graph.name: graph
            for graph in program
            if graph.name in closed and len(graph.parameters) <= _MOST_PARAMETERS
        }
        self.declared: dict[str, Record] = {}  # those that others see, by their layouts
        self.objects: dict[QualifiedName, Object] = {
            ("", n): item for n, item in program.statics.items()
        }
        self.objects |= {(g.name, n): item for g in program for n, item in g.locals.items()}
        self._records: dict[object, Record | None] = {}
        self._receivers: dict[Node, Record] = {}
        for symbol, item in self.objects.items():
            self._unify_object(symbol, item)
        for graph in program:
            self._unify_graph(graph)
        for symbol, item in self.objects.items():
            for held in record.fields.values() if (record := self.of_object(symbol)) else ():
                held.root.objects[symbol] = item
        for node in self._receivers:
            if reached := self.field_of(node):
                reached.is_loaded |= node.method == "load"
                reached.is_stored |= node.method == "store"

    def symbol(self, graph: Graph, named: Named) -> QualifiedName:
        return graph.name if named.name in graph.locals else "", named.name

    def callee(self, call: Node) -> Graph | None:
        return self.closed.get(callee_of(call) or "")

    def of_object(self, symbol: QualifiedName) -> Record | None:
        return self._of(symbol, RefType(self.objects[symbol].layout))

    def of_result(self, graph: Graph) -> Record | None:
        return self._of(graph, graph.result)

    def of_value(self, graph: Graph, value: Value) -> Record | None:
        if isinstance(value, Named) and is_reference(value):
            return self.of_object(self.symbol(graph, value))
        return self._of(value, value.type) if isinstance(value, Node) else self._new(value.type)

    def of_receiver(self, access: Node) -> Record | None:
        record = self._receivers.get(access)
        return record and record.root

    def field_of(self, access: Node) -> Field | None:
        """The slot of a reference that a load or a store reaches."""
        record = self._receivers.get(access) if access.method in ("load", "store") else None
        return record.field_at(displacement_of(access)) if record else None

    def pointee(self, held: Field) -> Record | None:
        """A slot that nothing uses keeps its declared type."""
        if held.root.pointee is None:
            self._open(self._pointee(held))
        return self._pointee(held)

    def _pointee(self, held: Field) -> Record | None:
        held = held.root
        held.pointee = held.pointee or self._new(held.slot.type)
        return held.pointee and held.pointee.root

    def _of(self, key: object, type: Type | None) -> Record | None:
        if key not in self._records:
            self._records[key] = self._new(type)
        record = self._records[key]
        return record and record.root

    def _new(self, type: Type | None) -> Record | None:
        if not isinstance(type, RefType) or type.layout == BYTES:
            return None
        layout = self.program.layouts[type.layout]
        slots = (slot for slot in layout.slots if isinstance(slot.type, RefType))
        return Record(layout, {slot.offset: Field(slot) for slot in slots})

    def _unify(self, a: Record | None, b: Record | None) -> None:
        waiting = [(a, b)]
        while waiting:
            a, b = waiting.pop()
            if a and b and (a := a.root) is not (b := b.root):
                b.parent = a
                waiting += [_join(a.field(at), b.field(at)) for at in a.fields]

    def _unify_member(self, outer: Record | None, start: int, size: int, inner: Record) -> None:
        for offset in outer.fields if outer else ():
            if outer and start <= offset < start + size:
                twin = inner.field((offset - start) % inner.layout.size)
                self._unify(*_join(outer.field(offset), twin))

    def _open(self, record: Record | None) -> None:
        """It keeps its declared layout, and so does all that its slots lead to."""
        waiting = [record]
        while waiting:
            if (record := waiting.pop()) is None:
                continue
            if record.layout.name not in self.declared:
                self.declared[record.layout.name] = record
                for held in record.fields.values():
                    held.root.is_open = True
                    waiting.append(self._pointee(held))
            self._unify(self.declared[record.layout.name], record)

    def _unify_object(self, symbol: QualifiedName, item: Object) -> None:
        record = self.of_object(symbol)
        if item.kind is Kind.PERSISTENT or item.is_secret:
            self._open(record)
        for link in item.links:
            if held := field_of_link(record, link):
                target, inner = self.of_object(("", link.symbol)), self._pointee(held)
                if target and inner and target.layout is inner.layout:
                    self._unify(target, inner)
                elif target and inner:
                    self._unify_member(target, link.start % target.layout.size, link.length, inner)

    def _unify_graph(self, graph: Graph) -> None:
        def of(value: Value) -> Record | None:
            return self.of_value(graph, value) if is_reference(value) else None

        if graph.name not in self.closed:
            for record in (*map(of, graph.parameters), self.of_result(graph)):
                self._open(record)
        for block in graph.blocks:
            for node in block.nodes:
                if is_reference(node) or any(map(is_reference, node.operands)):
                    self._unify_node(node, of(node), [of(value) for value in node.operands], graph)
            for edge in block.exit.edges:
                for parameter, argument in zip(edge.target.parameters, edge.arguments, strict=True):
                    self._unify(of(parameter), of(argument))
            if block.exit.value is not None and not block.exit.edges:
                self._unify(self.of_result(graph), of(block.exit.value))

    def _unify_node(
        self, node: Node, result: Record | None, operands: list[Record | None], graph: Graph
    ) -> None:
        receiver = operands[0]
        if receiver:
            self._receivers[node] = receiver
        if callee := self.callee(node):
            self._unify(result, self.of_result(callee))
            for parameter, argument in zip(callee.parameters, operands[1:], strict=True):
                self._unify(self.of_value(callee, parameter), argument)
        elif not is_reference(node.operands[0]) or (node.is_volatile and self.field_of(node)):
            for record in (result, *operands):
                self._open(record)
        if held := self.field_of(node):
            self._unify(self._pointee(held), result if node.method == "load" else operands[2])
        elif node.method == "slice":
            if result:
                size = constant(node.operands[2]) or 0
                self._unify_member(receiver, displacement_of(node), size, result)
        elif is_reference(node.operands[0]):
            for record in (result, *operands[1:]):
                self._unify(receiver, record)


def field_of_link(record: Record | None, link: Link) -> Field | None:
    return record.field_at(link.slot % record.layout.size) if record else None


def _join(a: Field, b: Field) -> tuple[Record | None, Record | None]:
    """Gives their pointees, which are to be unified."""
    if a is b:
        return None, None
    b.parent, a.is_open, a.pointee = a, a.is_open or b.is_open, a.pointee or b.pointee
    return a.pointee, b.pointee
