"""The directives `CAMILLE_BIND` and `CAMILLE_EXPECT`, read once all that they name is declared."""

import re

from facade.core.policy import FREE, IDENTITY_SIZE, NEW, Binding, Rule
from facade.tools.c import marks, signatures
from facade.tools.c.context import Context, Global, Program
from facade.tools.c.ctypes import Function, Instance, Integer
from facade.tools.c.source import Node, refuse, source_of

DIRECTIVES = ("bind", "expect")
_BINDINGS = {binding.value: binding for binding in Binding}
_CLAUSES = ("for", "with_right", "guard")


def rules(program: Program) -> tuple[Rule, ...]:
    """A header that two files include gives its rules once."""
    found = (_rule(*directive) for directive in _directives(program, "bind"))
    return tuple(dict.fromkeys(found))


def identities(program: Program) -> dict[str, bytes]:
    """For other extensions, by name."""
    declared = {entity.extension for entity in program.externals.values()}
    declared |= {class_.extension for class_ in program.classes.values()}
    found: dict[str, bytes] = {}
    for _, arguments, node in _directives(program, "expect"):
        name, text = marks.texts(arguments, 2, node)
        if not name or name not in declared:
            raise refuse(node, f"nothing of an extension {name!r} is declared")
        if found.setdefault(name, identity := _identity(text, node)) != identity:
            raise refuse(node, f"{name} is expected to have another identity already")
    return found


def _directives(program: Program, name: str) -> list[tuple[Context, list[Node], Node]]:
    read = ((context, marks.read(node.cond), node) for context, node in program.directives)
    return [(context, found[name], node) for context, found, node in read if name in found]


def _identity(text: str, node: Node) -> bytes:
    """The macros make a string of it, so it may come with quotes or without."""
    digits = re.sub(r'["\s]', "", text)
    if not re.fullmatch(f"[0-9A-Fa-f]{{{2 * IDENTITY_SIZE}}}", digits):
        raise refuse(node, f"an identity is {2 * IDENTITY_SIZE} hex digits, not {digits[:80]!r}")
    return bytes.fromhex(digits)


def _rule(context: Context, arguments: list[Node], node: Node) -> Rule:
    (written,) = marks.texts(arguments[:1], 1, node)
    found = {name: given for item in arguments[1:] for name, given in marks.read(item).items()}
    bindings = [_BINDINGS[name] for name in found if name in _BINDINGS]
    is_plain = len(found) == len(arguments) - 1 and set(found) <= {*_BINDINGS, *_CLAUSES}
    if len(bindings) != 1 or not is_plain or {"for", "with_right"} <= set(found):
        cause = "a rule has one binding, such as CAMILLE_STATIC, and may have one CAMILLE_GUARD"
        raise refuse(node, f"{cause} and one of CAMILLE_FOR and CAMILLE_WITH_RIGHT")
    identity, right, guard = b"", "", None
    if "for" in found:
        identity = _identity(marks.texts(found["for"], 1, node)[0], node)
    if "with_right" in found:
        right, issuer = marks.texts(found["with_right"], 2, node)
        identity = _identity(issuer, node)
        if not right:
            raise refuse(node, "a right needs a name")
    if "guard" in found:
        guard = _guard(context, marks.texts(found["guard"], 1, node)[0], node)
    subject = _subject(context, written.removeprefix("struct ").replace(" ", ""), node)
    return Rule(subject, bindings[0], identity, right, guard, source_of(node))


def _subject(context: Context, written: str, node: Node) -> str:
    """A function, a class, or a method: as `class_method`, or as `class.method`."""
    name, dot, selector = written.partition(".")
    entity, type = context.names.get(written), context.tags.get(name)
    if isinstance(type, Instance):
        if not type.of.is_own:
            raise refuse(node, f"the policy for {name} is up to {type.of.extension}")
        if dot and selector not in (NEW, FREE) and not type.of.with_method(selector):
            raise refuse(node, f"{name} has no method {selector}")
        return written
    if not (isinstance(entity, Global) and entity.is_shared):
        raise refuse(node, f"{written} is no public function, class or method")
    if entity.node is None:
        raise refuse(node, f"the policy for {written} is up to the extension that defines it")
    return signatures.name_of(entity)


def _guard(context: Context, name: str, node: Node) -> str:
    entity = context.names.get(name)
    if not (isinstance(entity, Global) and isinstance(entity.type, Function) and entity.node):
        raise refuse(node, f"the guard {name} is no function that this module defines")
    if entity.method or not isinstance(entity.type.result, Integer):
        raise refuse(node, f"the guard {name} must be a plain function that returns an integer")
    context.program.use(entity, node)
    return entity.symbol
