"""The questions that the solved constraints answer."""

from collections import defaultdict
from collections.abc import Iterator

from facade.core.model import Invoke, Module, Operand
from facade.core.types import Kind, RefType
from facade.tools.control import call_graph
from facade.tools.points_to.calls import Call
from facade.tools.points_to.constraints import Constraints
from facade.tools.points_to.targets import NUMBER, Location, Member, Origin, Target


class PointsTo:
    def __init__(self, module: Module, follows_bytes: bool = False) -> None:
        """`follows_bytes` is needed where the bytes of a pointer can be copied as integers."""
        self._module = module
        self._constraints = Constraints(module, follows_bytes)
        self._constraints.solver.solve()
        self._calls: defaultdict[str, list[Call]] = defaultdict(list)
        for call in self._constraints.tree.calls:
            self._calls[call.name].append(call)

    def targets(self, function: str, operand: Operand) -> set[Target]:
        """In any call of the function."""
        calls = self._calls[function]
        return {at.target for call in calls for at in self._locations(call, operand)}

    def members(self, function: str, operand: Operand) -> set[Member]:
        """All that may have narrowed the pointer on its way."""
        items = (item for call in self._calls[function] for item in self._items(call, operand))
        return {item for item in items if isinstance(item, Member)} - {NUMBER}

    def may_be_number(self, function: str, operand: Operand) -> bool:
        """Whether it may be made of an integer, and so be in no object and yet not null."""
        return any(NUMBER in self._items(call, operand) for call in self._calls[function])

    def outliving_stores(self) -> Iterator[tuple[str, Invoke]]:
        """Those that may leave a reference in RAM that outlives its target, each with its function.

        An export that the module calls is judged by those calls, as a library's function is.
        """
        graph = call_graph(self._module)
        called = {name for name in graph if set(graph.predecessors(name)) - {name}}
        for call in self._constraints.tree.calls:
            for store in call.scope.function.code:
                match store:
                    case Invoke(_, container, "store", (_, value)) if isinstance(
                        call.scope.type_of(value), RefType
                    ):
                        containers = self._locations(call, container)
                        values = (
                            at
                            for at in self._locations(call, value)
                            if at.target.origin is not Origin.ARGUMENT
                            or at.target.function not in called
                        )
                        if any(self._outlives(a, b) for b in values for a in containers):
                            yield call.name, store

    def _outlives(self, container: Location, value: Location) -> bool:
        match container.target.origin, value.target.origin:
            case Origin.STATIC, Origin.LOCAL | Origin.ARGUMENT:
                return self._constraints.symbols.objects[container.target.name].kind is Kind.RAM
            case Origin.LOCAL, Origin.LOCAL:
                tree = self._constraints.tree  # if it confuses frames, most would seem to
                return tree.is_whole and tree.is_outside(container.call, value.call)
        return False

    def _items(self, call: Call, operand: Operand) -> set[Location | Member]:
        node = self._constraints.node(call, operand)
        self._constraints.solver.solve()  # a symbol may be new to it
        return self._constraints.solver.sets[node]

    def _locations(self, call: Call, operand: Operand) -> list[Location]:
        return [item for item in self._items(call, operand) if isinstance(item, Location)]
