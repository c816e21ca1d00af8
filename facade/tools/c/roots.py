"""Which functions a module exports, and which definitions it has even if nothing uses them."""

from collections.abc import Collection

from pycparser import c_ast

from facade.core.errors import RefusedError
from facade.core.model import Role
from facade.tools.c import ctypes, marks
from facade.tools.c.context import Global, Program
from facade.tools.c.source import descendants

_HOOKS = {"camille_select": Role.SELECT, "camille_process": Role.PROCESS}


class Roots:
    """Any other definition is translated at its first use, and so is never refused without one."""

    def __init__(self, program: Program, exported: Collection[str] | None) -> None:
        """Without `exported`, every function that is external and not inline is exported."""
        for name in exported or ():
            entity = program.externals.get(name)
            if entity is None or not isinstance(entity.node, c_ast.FuncDef):
                cause = "the program defines no such function, or a static one"
                raise RefusedError(f"cannot export {name[:100]!r}: {cause}")
        self._are_chosen = exported is not None
        self._exported = {program.externals[name] for name in exported or ()}

    def __contains__(self, entity: Global) -> bool:
        if entity.node is None or (entity.is_inline and entity not in self._exported):
            return False
        if not self._are_chosen:
            return True
        if isinstance(entity.node, c_ast.FuncDef):
            return self.role_of(entity) is not Role.PRIVATE or _has_marked_static(entity)
        is_marked = entity.memory or entity.is_secret or entity.symbol.startswith(marks.PREFIX)
        return bool(is_marked or ctypes.class_in(entity.type))

    def role_of(self, function: Global) -> Role:
        """What is public is an export here."""
        if function.is_external and not function.is_inline:
            if function.symbol in _HOOKS:
                return _HOOKS[function.symbol]
            if function.is_shared or not self._are_chosen:
                return Role.EXPORT
        return Role.EXPORT if function in self._exported else Role.PRIVATE


def _has_marked_static(function: Global) -> bool:
    """Such a variable stays without a use: an upgrade may want it, or a policy name it."""
    declarations = (node for node in descendants(function.node) if isinstance(node, c_ast.Decl))
    return any(marks.read(item.alignment) for node in declarations for item in node.align)
