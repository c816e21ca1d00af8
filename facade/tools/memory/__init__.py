"""Gives FAÇADE's types to a module that treats memory as C does: see `facade.tools.casts`.

An object is *exposed* if the bytes of its pointers can be reached, or if it may outlive what they
point to. It becomes plain bytes, and its pointers become numbers. Whatever those hold, they turn
back only into references that the module could name anyway, so nothing here is trusted.

| Module    | Its job                                                                    |
|-----------|----------------------------------------------------------------------------|
| members   | Lets a pointer to a member reach its container, where a cast asks for that |
| empty     | Drops the casts of pointers that name nothing                              |
| exposure  | Finds what is exposed, and the types that all else has then                |
| survey    | Finds what the pointers in exposed memory may name                         |
| arena     | Joins the exposed statics into one object                                  |
| short     | Finds the pointers that need be no more than an address of two bytes       |
| locals    | Finds the locals that such an address may name                             |
| addresses | Pointers as integers, and alignment                                        |
| encoding  | The bytes of any other pointer, and the functions that make and read them  |
| lowering  | Rewrites the code and the objects                                          |
| frames    | Passes down the locals that numbers and addresses may name                 |
"""

import contextlib
import functools
from collections.abc import Collection, Mapping

from facade.core.errors import RefusedError
from facade.core.model import Invoke, Module
from facade.core.scope import Symbols
from facade.tools import casts
from facade.tools.memory.arena import arena_of
from facade.tools.memory.empty import without_empty_casts
from facade.tools.memory.exposure import Exposure
from facade.tools.memory.lowering import lower
from facade.tools.memory.members import with_containers
from facade.tools.memory.survey import OUTLIVES_RAM
from facade.tools.points_to import PointsTo

__all__ = ["OUTLIVES_RAM", "arena_of", "with_safe_types"]


def with_safe_types(
    module: Module, alignments: Mapping[str, int], texts: Collection[str]
) -> Module:
    """A module that has them already stays as it is. Objects may ask for `alignments`, and the
    `texts` are string literals."""
    symbols = Symbols(module)
    invokes = [
        (statement, scope)
        for scope in map(symbols.scope, module.functions)
        for statement in scope.function.code
        if isinstance(statement, Invoke)
    ]
    is_ill_typed = Exposure(module).reaches_pointers
    has_work = is_ill_typed or any(
        invoke.method in casts.METHODS or (alignments and casts.is_address(invoke))
        for invoke, _ in invokes
    )
    stores = (item for item in invokes if item[0].method == "store")
    if not (has_work or any(casts.moves_pointer(*item) for item in stores)):
        return module
    points_to = PointsTo(module, follows_bytes=is_ill_typed)
    module = without_empty_casts(with_containers(module, points_to), points_to)
    expose = functools.partial(Exposure, module, points_to)
    if outliving := list(points_to.outliving_stores()):
        # Such a store may never happen. If its slot must keep its form, it is checked as any other.
        with contextlib.suppress(RefusedError):
            return lower(functools.partial(expose, outliving), points_to, alignments, texts)
    return lower(expose, points_to, alignments, texts) if has_work else module
