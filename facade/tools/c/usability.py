"""Whether a program may use a type: at all, and as a value with a size."""

from facade.core import limits
from facade.tools.c import ctypes
from facade.tools.c.ctypes import (
    CType,
    Unsupported,
)
from facade.tools.c.source import Node, refuse


def usable(type: CType, node: Node) -> CType:
    if cause := refusal_of(type):
        raise refuse(node, cause)
    return type


def refusal_of(type: CType) -> str:
    """Why a program cannot use the type, if it cannot. It may still declare things with it."""
    if isinstance(type, Unsupported):
        return type.cause
    return next(filter(None, map(refusal_of, type.parts)), "")


def check_not_instance(type: CType, node: Node) -> None:
    if class_ := ctypes.class_in(type):
        cause = (
            f"{class_.name} is a class: its instances are static, have no size and are never copied"
        )
        raise refuse(node, f"{cause}; use a pointer")


def size_of(type: CType, node: Node) -> int:
    check_not_instance(type, node)
    if type.size is None:
        raise refuse(node, f"the size of {type} is not known")
    if type.size > limits.MAX_OBJECT_SIZE:
        cause = f"{type} has {type.size} bytes, where the limit is {limits.MAX_OBJECT_SIZE}"
        raise refuse(node, cause)
    return type.size
