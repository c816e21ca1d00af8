"""Functions that cross between extensions: public ones and methods, this module's or another's."""

from collections import defaultdict

from facade.core import model
from facade.core.errors import RefusedError
from facade.core.model import Invoke, Variable
from facade.core.types import Access, InstanceType, RefType
from facade.tools.access import Needs
from facade.tools.c import classes, declarators, marks, signatures, usability
from facade.tools.c.context import Context, Global, Program
from facade.tools.c.ctypes import Function
from facade.tools.c.source import Node, refuse, source_of

_KEPT = "stored, returned, or passed through a pointer to a function"


def declare(context: Context, entity: Global, type: Function, node: Node) -> None:
    """Takes the marks of one declaration. The first that shares a function fixes its access."""
    found = marks.of(node, marks.OF_FUNCTIONS)
    if found and not context.at_file_scope:
        raise refuse(node, f"declare {node.name} outside any function, since it has a mark")
    entity.is_bytecode |= "bytecode" in found
    accesses = _accesses(context, type, node)
    if extension := signatures.extension_of(found, node):
        if not entity.is_external or entity.extension not in ("", extension):
            before = f"{entity.extension}'s" if entity.extension else "static"
            raise refuse(node, f"{node.name} is {before}, so it cannot be public in {extension}")
        entity.extension = extension
    if "method" in found:
        classes.declare_method(entity, type, node)
    if entity.method and entity.extension:
        raise refuse(node, "a method is as public as its class, and takes no CAMILLE_PUBLIC")
    if entity.is_shared and entity.declaration is None:
        if not type.has_prototype:
            raise refuse(node, f"{node.name} needs its parameters; for none, write (void)")
        if type.is_variadic:
            raise refuse(node, "a public function or a method cannot be variadic")
        usability.usable(type, node)
        entity.declaration, entity.accesses = node, accesses
    if any(new > old for new, old in zip(accesses, entity.accesses, strict=False)):
        cause = (
            f"{node.name} does more with a pointer than {source_of(entity.declaration)} declares"
        )
        raise refuse(node, f"{cause}: {signatures.prototype(entity)}")


def _accesses(context: Context, type: Function, node: Node) -> tuple[Access, ...]:
    is_written_out = hasattr(node.type, "args")  # and not a typedef's name
    nodes = declarators.parameters_of(context, node.type) if is_written_out else []
    kept = {at for at, item in enumerate(nodes) if marks.of(item, marks.OF_PARAMETERS)}
    return tuple(signatures.access_to(item, at in kept) for at, item in enumerate(type.parameters))


def uses(program: Program, identities: dict[str, bytes]) -> tuple[model.Use, ...]:
    """All that the module may use of others. What it does not is dropped later."""
    functions, declared = defaultdict(list), defaultdict(list)
    for entity in program.externals.values():
        if entity.is_foreign and (entity.method or entity.first_use):
            extension = entity.method[0].extension if entity.method else entity.extension
            functions[extension].append(
                signatures.as_shared(signatures.heading_of(program, entity, ""), entity)
            )
    for class_ in program.classes.values():
        if not class_.is_own:
            declared[class_.extension].append(classes.translated(program, class_))
    return tuple(
        model.Use(name, tuple(functions[name]), tuple(declared[name]), identities.get(name, b""))
        for name in sorted({*functions, *declared})
    )


def check_access(module: model.Module) -> None:
    """The verifier would find these faults too, but could not say what to write."""
    shared = [function for function in module.functions if function.role.is_bindable]
    counted = {InstanceType(item.name) for item in module.classes if item.is_counted}
    if not (shared or counted):
        return
    needs = Needs(module)
    for function in shared:
        for item in function.parameters:
            need, name = needs.of_parameter(function, item.name), item.name.partition(".")[0]
            if isinstance(item.type, RefType) and need.access > item.access:
                raise RefusedError(_remedy(need.access, name), need.source)
    for function in module.functions:
        types = function.variable_types()
        for position, statement in enumerate(function.code):
            match statement:
                case Invoke(_, Variable(name), "fields") if types[name] in counted:
                    if (need := needs.of_result(function, position)).access is Access.KEEPS:
                        cause = f"a pointer into a counted instance cannot be {_KEPT}"
                        raise RefusedError(f"{cause}; use one to the instance", need.source)


def _remedy(access: Access, parameter: str) -> str:
    if access is Access.WRITES:
        return f"this writes through the parameter {parameter}; declare it without const"
    return f"the parameter {parameter} is {_KEPT}; declare it with CAMILLE_KEEPS"
