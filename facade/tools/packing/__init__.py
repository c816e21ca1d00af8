"""Makes a reference cost only what is not known of it.

A full reference has seven bytes. Where all references in a slot, a parameter or a result have the
same bounds, only the offset is kept, as an integer, and `@object + offset` is the reference again.
The result is ordinary code, so a fault here gives a wrong answer or a trap, and never an escape.
`sizeof` and every trap stay as they were. What is persistent or secret, or is seen by another
extension, keeps its declared layout.

| Module     | Its job                                                                       |
|------------|-------------------------------------------------------------------------------|
| records    | Finds the records that must have one layout                                   |
| flows      | Gathers the bounds and the offsets that come to each slot, parameter, result  |
| joining    | Joins the statics that one slot points to                                     |
| formats    | Chooses what each keeps: a code, a flag and an offset, a slice, or nothing    |
| layouts    | Shrinks the records, and the objects that are made of them                    |
| forms      | Converts between those formats and references                                 |
| rewriting  | Rewrites the code. A caller's object comes to a callee as a hidden parameter  |
| repointing | After all other passes, lets a full reference store only its address          |
"""

from facade.core.model import Const
from facade.core.types import DATA, FunctionType, RefType
from facade.tools.inference import infer
from facade.tools.packing.flows import Flows
from facade.tools.packing.formats import Formats
from facade.tools.packing.joining import join_records, join_statics
from facade.tools.packing.layouts import Layouts
from facade.tools.packing.records import Records
from facade.tools.packing.repointing import repoint_slots
from facade.tools.packing.rewriting import Rewriter
from facade.tools.ssa.graph import Graph, Named
from facade.tools.ssa.program import Program, callee_of
from facade.tools.ssa.simplify import simplify

__all__ = ["pack_references", "repoint_slots"]


def pack_references(program: Program) -> None:
    program.drop_unused()
    if not any(map(_has_candidates, program)):
        return
    flows = _analysed(program)
    for join in (join_statics, join_records):
        if flows and join(flows):
            flows = _analysed(program)
    if flows is None:
        return
    formats = Formats(flows)
    layouts = Layouts(flows, formats)
    rewriters = {graph.name: Rewriter(graph, flows, formats, layouts) for graph in program}
    for rewriter in rewriters.values():
        rewriter.rewrite_code()
    _pass_hidden_parameters(rewriters)
    for rewriter in rewriters.values():
        rewriter.rewrite_signature()
    program.statics.update({name: layouts.object(("", name)) for name in program.statics})
    for rewriter in rewriters.values():
        for call in rewriter.calls:
            callee = program.graphs[callee_of(call) or ""]
            types = tuple(parameter.type for parameter in callee.parameters if parameter.type)
            call.operands[0] = Named(callee.name, FunctionType(types, callee.result))
    for graph in program:
        graph.simplified = []
        simplify(graph)


def _has_candidates(graph: Graph) -> bool:
    """Whether it has a record, a null reference or a reference as its result."""
    values = (value for block in graph.blocks for value in block.uses())
    return isinstance(graph.result, RefType) or any(
        isinstance(value.type, RefType) and (value.type != DATA or isinstance(value, Const))
        for value in values
    )


def _analysed(program: Program) -> Flows | None:
    facts = infer(program)
    return Flows(Records(program), facts) if facts else None


def _pass_hidden_parameters(rewriters: dict[str, Rewriter]) -> None:
    """A caller that does not own the object needs it as a hidden parameter in turn."""
    calls = [
        (caller, call, rewriters[callee_of(call) or ""])
        for caller in rewriters.values()
        for call in caller.calls
    ]
    count = 0
    while count != (count := sum(len(rewriter.hidden) for rewriter in rewriters.values())):
        for caller, _, callee in calls:
            for symbol in list(callee.hidden):
                caller.whole(symbol)
    for caller, call, callee in calls:
        call.operands += map(caller.whole, callee.hidden)
