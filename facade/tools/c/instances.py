"""Instances: their declarations, their fields, and what is done with pointers to them."""

from pycparser import c_ast

from facade.core import limits, model
from facade.core.model import Const, Operand, Symbol
from facade.core.types import InstanceType, Int, Kind
from facade.tools.c import (
    classes,
    conversions,
    ctypes,
    images,
    initialisers,
    operators,
    places,
)
from facade.tools.c.context import Context, Global, InInstance, InMemory, Value
from facade.tools.c.ctypes import Array, Class, CType, Instance, Pointer
from facade.tools.c.source import Node, refuse


def define(context: Context, entity: Global, class_: Class, initialiser: Node, node: Node) -> None:
    """One instance, an array of them, or for a counted class a pool."""
    type, kind = entity.type, Kind.PERSISTENT if entity.memory else Kind.RAM
    count = (type.length or 0) if isinstance(type, Array) else 1
    if entity.memory not in ("", "persistent") or type.is_const:
        raise refuse(node, f"an instance cannot be {entity.memory or 'const'}")
    if ctypes.depth_of(type) > 1 or not 0 < count <= limits.MAX_INSTANCES:
        cause = f"an array of instances has one dimension, of 1 to {limits.MAX_INSTANCES}"
        raise refuse(node, cause)
    if kind not in class_.kinds:
        memory = "RAM" if entity.memory else "persistent memory; write CAMILLE_PERSISTENT"
        raise refuse(node, f"the instances of {class_.name} lie only in {memory}")
    if class_.is_counted and (initialiser is not None or not isinstance(type, Array)):
        raise refuse(
            node, f"{class_.name} is counted: declare a pool, an array with no initialiser"
        )
    fields = () if initialiser is None else _first_values(context, class_, type, initialiser)
    declared = model.Instances(entity.symbol, kind, count, class_.name, fields)
    context.program.instances[entity.symbol] = declared


def _first_values(
    context: Context, class_: Class, type: CType, initialiser: Node
) -> tuple[model.Fields, ...]:
    plain = classes.as_data(type)
    stride = ctypes.innermost(plain).size or 0
    if not stride:
        raise refuse(initialiser, f"{class_.name} has no field that this extension can set")
    entries = initialisers.entries_of(context, plain, initialiser)
    data, links = images.image(context, plain.size or 0, entries)
    if links:
        raise refuse(initialiser, "the pointers in an instance start as null")
    found, start = [], 0
    for owner, fields in classes.with_fields(class_):
        size = fields.size or 0
        image = b"".join(data[at : at + size] for at in range(start, len(data), stride))
        if any(image):
            found.append(model.Fields(owner.name, image.rstrip(b"\0")))
        start += size
    return tuple(found)


def named(context: Context, entity: Global) -> InInstance:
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
    position = conversions.resized(context, index, Int.U16)
    result = context.value_type(Pointer(type.element))
    return InInstance(context.body.invoke(result, array.operand, "pick", position), type.element)


def field(context: Context, whole: InInstance, name: str, node: Node) -> InMemory:
    if not isinstance(whole.type, Instance):
        raise refuse(node, f"the member {name} needs one instance, not {whole.type}")
    lineage = whole.type.of.lineage
    owner = next((item for item in lineage if item.has_field(name)), None)
    if owner is None or owner.fields is None:
        other = next((item for item in lineage if not item.is_own), None)
        private = f"; those of {other.name} are private to {other.extension}" if other else ""
        raise refuse(node, f"{whole.type} has no field {name} here{private}")
    instance = conversions.widened(context, whole.operand, whole.type.of, owner)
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
    match argument:
        case c_ast.FuncCall(
            name=c_ast.ID(name="__camille_super"), args=c_ast.ExprList(exprs=[inner])
        ):
            return inner
    return None


def receiver(
    context: Context, value: Value, method: tuple[Class, str], is_super: bool, node: Node
) -> tuple[Operand, str]:
    """What is invoked on, and how. It keeps its class, whose policy may bind more closely."""
    class_, selector = method
    own = ctypes.class_at(value.type)
    if own is None or class_ not in own.lineage:
        value = Value(conversions.cast(context, value, Pointer(Instance(class_)), node), value.type)
        own = class_
    if is_super and not own.is_own:
        raise refuse(node, f"only {own.extension} may pass over the methods of {own.name}")
    if is_super and not (own.parent and own.parent.with_method(selector)):
        raise refuse(node, f"{own.name} inherits no method {selector}")
    return value.operand, f"{model.SUPER if is_super else ''}.{selector}"
