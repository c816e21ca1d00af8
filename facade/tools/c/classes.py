"""Classes: their declarations, and what is done with their instances.

A class is a struct with a mark. Its members are its fields, so a header that leaves the struct
incomplete keeps them private, as with any opaque type of C.
"""

import operator
from dataclasses import replace

from pycparser import c_ast

from facade.core import limits, model
from facade.core.model import Const, Operand, Symbol
from facade.core.policy import FREE, NEW
from facade.core.types import BYTES, Access, Does, InstanceType, Int, Kind
from facade.tools.c import conversions, ctypes, layouts, marks, operators, places
from facade.tools.c.context import Context, Global, InInstance, InMemory, Program, Value
from facade.tools.c.ctypes import Array, Class, Function, Instance, Pointer, Record
from facade.tools.c.marks import Marks
from facade.tools.c.source import Node, refuse, source_of

_MEMORIES = {"ram_only": Kind.RAM, "persistent_only": Kind.PERSISTENT}


def declare(context: Context, node: Node, found: Marks) -> None:
    """`node` declares a struct by itself, and `found` are its marks."""
    name = node.type.name
    if not (isinstance(node.type, c_ast.Struct) and name and context.at_file_scope):
        raise refuse(node, "a class is a struct with a tag, outside any function")
    if not name.isidentifier() or name == model.CARD.name:
        raise refuse(node, f"{name} cannot name a class")
    if set(found) == {"public"}:
        raise refuse(node, f"only a class can be public; write CAMILLE_CLASS struct {name}")
    if not isinstance(context.tags.get(name), Instance | None):
        raise refuse(node, f"{name} is a plain tag already; declare the class before any use of it")
    new = _class_of(context, name, found, node)
    known = context.program.classes.setdefault(name, new)
    description = operator.attrgetter("parent", "extension", "is_counted", "kinds")
    if description(known) != description(new):
        raise refuse(node, f"the class {name} is declared otherwise at {source_of(known.node)}")
    context.declare_tag(name, Instance(known))
    context.declared_type(node.type)


def _class_of(context: Context, name: str, found: Marks, node: Node) -> Class:
    """It inherits where it may lie, and whether it is counted."""
    parent = _parent(context, found["extends"], node) if "extends" in found else None
    kinds = parent.kinds if parent else Kind.WRITABLE
    for mark in set(found).intersection(_MEMORIES):
        kinds &= _MEMORIES[mark]
    if not kinds:
        raise refuse(node, f"that leaves no memory for the instances of {name}")
    if parent and "counted" in found and not parent.is_counted:
        raise refuse(node, f"{name} cannot be counted, since {parent.name} is not")
    is_counted = parent.is_counted if parent else "counted" in found
    extension = marks.extension_of(found, node)
    is_own = extension in ("", context.program.name)
    return Class(name, parent, extension, is_counted, kinds, node, is_own)


def _parent(context: Context, arguments: list[Node], node: Node) -> Class:
    name = marks.texts(arguments, 1, node)[0].removeprefix("struct ")
    type = context.tags.get(name)
    if not isinstance(type, Instance):
        raise refuse(node, f"{name} is not a class")
    if len(type.of.ancestry) >= limits.MAX_CLASS_DEPTH:
        raise refuse(node, f"classes have at most {limits.MAX_CLASS_DEPTH} levels")
    return type.of


def define_fields(class_: Class, fields: Record, node: Node) -> None:
    """The module that does so has the class. Several of its files may, if they agree."""
    if class_.fields not in (None, fields):
        raise refuse(node, f"struct {class_.name} is defined twice")
    for ancestor in class_.ancestry[1:]:
        for name in fields.definition.paths:
            if ancestor.has_field(name):
                raise refuse(node, f"{ancestor.name} has a field {name} already")
    class_.fields, class_.is_own = fields, True


def declare_method(entity: Global, type: Function, node: Node) -> None:
    match type.parameters:
        case [Pointer(Instance(class_)), *_]:
            selector = node.name.removeprefix(f"{class_.name}_")
        case _:
            raise refuse(
                node, f"the first parameter of the method {node.name} must point to a class"
            )
    if selector == node.name or not selector.isidentifier():
        raise refuse(node, f"a method of {class_.name} has a name like {class_.name}_NAME")
    if selector in (NEW, FREE):
        raise refuse(node, f"a method cannot be named {selector}, which a policy has a use for")
    if class_.extension and not entity.is_external:
        raise refuse(node, f"{node.name} cannot be static: a method is as public as its class")
    if class_.methods.setdefault(selector, entity.symbol) != entity.symbol and not entity.method:
        raise refuse(node, f"the method {node.name} is declared twice")
    entity.method = (class_, selector)


def check_methods(program: Program, entities: list[Global]) -> None:
    """Once every file has made its declarations."""
    methods = {entity.method: entity for entity in entities if entity.method}
    for class_, selector in sorted(methods, key=lambda method: len(method[0].ancestry)):
        entity = methods[class_, selector]
        name = f"{class_.name}_{selector}"
        if class_.is_own and entity.node is None:
            raise refuse(entity.declaration, f"the method {name} is declared, and never defined")
        if entity.node is not None and not class_.is_own:
            cause = f"{class_.name} is a class of {class_.extension}: extend it to override {name},"
            raise refuse(entity.node, f"{cause} or define struct {class_.name} if it is yours")
        if class_.parent and (ancestor := class_.parent.with_method(selector)):
            _check_override(entity, methods[ancestor, selector])
            _inherit_effects(entity, methods[ancestor, selector])
    for entity in entities:
        if isinstance(entity.node, c_ast.FuncDef):
            _check_name(program, entity)


def _check_override(new: Global, old: Global) -> None:
    assert isinstance(new.type, Function) and isinstance(old.type, Function)
    ours = new.type.result, new.type.parameters[1:], new.accesses[1:]
    theirs = old.type.result, old.type.parameters[1:], old.accesses[1:]
    if ours != theirs:
        cause = f"{prototype(new)} cannot override {prototype(old)}"
        raise refuse(new.node or new.declaration, cause)


def _check_name(program: Program, entity: Global) -> None:
    """A function that looks like an override and is none would never be called in its place."""
    assert isinstance(entity.type, Function)
    name = entity.node.decl.name
    if name in program.classes:
        raise refuse(entity.node, f"{name} is the name of a class")
    match entity.type.parameters:
        case [Pointer(Instance(class_)), *_] if not entity.method:
            ancestor = class_.with_method(name.removeprefix(f"{class_.name}_"))
            if ancestor and name.startswith(f"{class_.name}_"):
                cause = f"to override the method of {ancestor.name}, write CAMILLE_METHOD"
                raise refuse(entity.node, f"{cause} before {name}")


def translated(program: Program, class_: Class) -> model.Class:
    """Of another extension's class, a module says only what it relies on."""
    parent, source = class_.parent.name if class_.parent else None, source_of(class_.node)
    if not class_.is_own:
        return model.Class(class_.name, parent, source, is_counted=class_.is_counted)
    fields = class_.fields
    size, layout = (fields.size or 0, program.layouts.name_of(fields)) if fields else (0, BYTES)
    flags = bool(class_.extension), class_.is_counted
    source_type = layouts.describe(fields) if fields else ""
    return model.Class(class_.name, parent, source, size, layout, class_.kinds, *flags, source_type)


def _inherit_effects(override: Global, inherited: Global) -> None:
    assert isinstance(override.type, Function) and isinstance(inherited.type, Function)
    allowed = inherited.type.does
    if override.type.does is Does.ALL:
        override.type = replace(override.type, does=allowed)
    elif more := override.type.does & ~allowed:
        cause = f"{override.symbol} cannot {more.words}, since it overrides {inherited.symbol},"
        cause += f" which has CAMILLE_DOES({allowed.words})"
        raise refuse(override.node or override.declaration, cause)


def prototype(entity: Global) -> str:
    assert isinstance(entity.type, Function)
    words = {Access.READS: "const ", Access.WRITES: "", Access.KEEPS: "CAMILLE_KEEPS "}
    parameters = [
        f"{words[access] if ctypes.access_to(type, True) is Access.KEEPS else ''}{type}"
        for type, access in zip(entity.type.parameters, entity.accesses, strict=True)
    ]
    return f"{entity.type.result} {entity.declaration.name}({', '.join(parameters) or 'void'})"


# Instances


def instance_named(context: Context, entity: Global) -> InInstance:
    symbol = Symbol(entity.symbol)
    if isinstance(entity.type, Array):
        return InInstance(symbol, entity.type)
    type = context.value_type(Pointer(entity.type))
    return InInstance(context.body.invoke(type, symbol, "pick", Const(0, Int.U16)), entity.type)


def element(context: Context, array: InInstance, type: Array, node: Node) -> InInstance:
    class_ = ctypes.class_in(type)
    if class_ and class_.is_counted:
        raise refuse(node, "a pool has no index; take an instance from it with camille_new")
    index = context.value_of(node.subscript)
    kind = conversions.integer_of(index, node).kind
    if kind.size > Int.U16.size:  # `pick` checks what fits its 16 bits
        operators.check_below(context, index.operand, kind, limits.MAX_INSTANCES)
    position = conversions.to_kind(context, index, Int.U16)
    result = context.value_type(Pointer(type.element))
    return InInstance(context.body.invoke(result, array.operand, "pick", position), type.element)


def member_of(context: Context, whole: InInstance, name: str, node: Node) -> InMemory:
    if not isinstance(whole.type, Instance):
        raise refuse(node, f"the member {name} needs one instance, not {whole.type}")
    ancestry = whole.type.of.ancestry
    owner = next((item for item in ancestry if item.has_field(name)), None)
    if owner is None or owner.fields is None:
        other = next((item for item in ancestry if not item.is_own), None)
        private = f"; those of {other.name} are private to {other.extension}" if other else ""
        raise refuse(node, f"{whole.type} has no field {name} here{private}")
    instance = conversions.upcast(context, whole.operand, whole.type.of, owner)
    type = owner.fields.qualified_as(whole.type)
    reference = context.body.invoke(context.value_type(type), instance, "fields")
    return places.member(InMemory.whole(reference, type), name, node)


def new(context: Context, pool: Node) -> Value:
    place = context.place_of(pool)
    class_ = ctypes.class_in(place.type)
    is_pool = isinstance(place.type, Array) and class_ and class_.is_counted
    if not (is_pool and class_ and isinstance(place, InInstance)):
        raise refuse(pool, "camille_new needs a pool: a static array of a counted class")
    result = context.body.invoke(InstanceType(class_.name), place.operand, "new")
    return Value(result, Pointer(Instance(class_)))


def free(context: Context, pointer: Node) -> Value:
    """The pointer lets go first, or it would itself keep the instance. Null is free already."""
    body, place = context.body, places.modifiable(context, pointer)
    class_ = ctypes.class_at(place.type)
    if not (class_ and class_.is_counted):
        raise refuse(pointer, f"camille_free needs a pointer to a counted class, not {place.type}")
    type, done = InstanceType(class_.name), body.new_label()
    instance, null = body.variable(type), Const(0, type)
    body.assign(instance, places.read(context, place, pointer).operand)
    body.jump_when(instance, "==", null, done)
    places.assign(context, place, Value(null, place.type), pointer)
    body.assign(instance, body.invoke(type, instance, "free"))
    places.assign(context, place, Value(instance, place.type), pointer)
    body.label(done)
    return operators.as_int(context, body.invoke(Int.U8, instance, "==", null))


def under_super(argument: Node) -> Node | None:
    """The x of `CAMILLE_SUPER(x)`."""
    inner = marks.read(argument).get("super", [])
    return inner[0] if len(inner) == 1 else None


def receiver(
    context: Context, value: Value, method: tuple[Class, str], is_super: bool, node: Node
) -> tuple[Operand, str]:
    """What is invoked on, and how. It keeps its class, whose policy may bind more closely."""
    class_, selector = method
    own = ctypes.class_at(value.type)
    if own is None or class_ not in own.ancestry:
        value = Value(conversions.cast(context, value, Pointer(Instance(class_)), node), value.type)
        own = class_
    if is_super and not own.is_own:
        raise refuse(node, f"only {own.extension} may pass over the methods of {own.name}")
    if is_super and not (own.parent and own.parent.with_method(selector)):
        raise refuse(node, f"{own.name} inherits no method {selector}")
    return value.operand, f"{model.SUPER if is_super else ''}.{selector}"
