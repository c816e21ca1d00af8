"""What a call of another extension costs under each binding, beside avr-gcc's plain call."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from camille.bench.measure import Table, WrongResultError, cells_of
from camille.bench.peers import Peer, PeerProgram
from camille.bench.suites import Figures
from camille.card.card import Card
from camille.program import build
from camille.reports.inspection import inspect
from facade.core.model import Module
from facade.core.policy import Binding
from facade.core.types import Int

_FOLDER = Path(__file__).with_name("linked")
CALLER, _CALLEE = _FOLDER / "caller.c", _FOLDER / "callee.c"
_ARGUMENT, _RESULT = 4660, 4661
_BINDINGS = (Binding.INLINE, Binding.STATIC, Binding.VIRTUAL)

# The functions of caller.c, and what each calls.
CALLS = {
    "function": "a function",
    "method": "a method, RAM only",
    "pointer": "the same by a stored pointer",
    "in_ram": "a method, in RAM",
    "persistent": "a method, persistent",
}


@dataclass(frozen=True)
class BindingCost:
    """Cycles run from the caller's CALL to its RET. Bytes are those of the calling function."""

    call: str
    binding: str
    native: Figures
    guarded: Figures
    bytecode: Figures
    guarded_bytecode: Figures
    gcc: Figures | None  # its direct call; None if no peer is built, or it has no such memory


@dataclass(frozen=True)
class BindingsResult:
    costs: list[BindingCost]

    def to_json(self) -> object:
        return list(map(asdict, self.costs))

    def tables(self) -> Iterator[Table]:
        heading = ["", "binding", "avr-gcc", "native", "with a\nguard", "bytecode", "with a\nguard"]
        for figure in ("cycles", "bytes"):
            rows = [heading]
            for cost in self.costs:
                columns = cost.gcc, cost.native, cost.guarded, cost.bytecode, cost.guarded_bytecode
                rows.append([CALLS[cost.call], cost.binding, *cells_of(columns, figure)])
            yield Table(f"bindings: {figure}", rows)


def measure_bindings(peers: Sequence[Peer]) -> BindingsResult:
    callers = [build(CALLER, bytecode=bytecode) for bytecode in (False, True)]
    gcc, costs = measure_gcc(peers), []
    for binding in _BINDINGS:
        (native, guarded), (bytecode, both) = (
            (measure_calls(caller, binding), measure_calls(caller, binding, is_guarded=True))
            for caller in callers
        )
        for call in native:
            ours = native[call], guarded[call], bytecode[call], both[call]
            costs.append(BindingCost(call, binding.value, *ours, gcc.get(call)))
    return BindingsResult(sorted(costs, key=lambda cost: list(CALLS).index(cost.call)))


def measure_calls(caller: Module, binding: Binding, is_guarded: bool = False) -> dict[str, Figures]:
    """The callee is the same kind of code as the caller. A function is never virtual."""
    rule = f"CAMILLE_{binding.name}" + ",CAMILLE_GUARD(is_open)" * is_guarded
    calls, define = list(CALLS), [f"METHOD_RULE={rule}"]
    if binding is Binding.VIRTUAL:
        calls.remove("function")
    else:
        define.append(f"FUNCTION_RULE={rule}")
    card = Card.new()
    card.load(build(_CALLEE, define=define, bytecode=caller.functions[0].is_bytecode))
    functions = inspect(caller, card).functions
    card.load(caller)
    figures = {}
    for call in calls:
        outcome = card.call(f"caller.{call}", _ARGUMENT)
        _check(call, outcome.trap or outcome.result)
        figures[call] = Figures(outcome.cycles, functions[call].code_bytes)
    return figures


def measure_gcc(peers: Sequence[Peer]) -> dict[str, Figures]:
    """Each at the level that takes the fewest cycles."""
    levels = [peer for peer in peers if peer.compiler == "avr-gcc"]
    calls = [call for call in CALLS if levels and call != "persistent"]
    return {
        call: min((_gcc_figures(peer, call) for peer in levels), key=lambda item: item.cycles)
        for call in calls
    }


def _gcc_figures(peer: Peer, call: str) -> Figures:
    program = peer.build([CALLER, _CALLEE], call, define=["PEER"])
    run = program.call(_ARGUMENT, result=Int.U16)
    _check(call, run.result)
    return Figures(run.cycles, _size_of(program, call))


def _size_of(program: PeerProgram, function: str) -> int:
    symbols = program.firmware.symbols
    start = symbols[function]
    return min(address for address in symbols.values() if address > start) - start


def _check(call: str, result: object) -> None:
    if result != _RESULT:
        raise WrongResultError(f"bindings: {call} gives {result}, against {_RESULT}")
