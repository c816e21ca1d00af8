"""Gives FAÇADE's types to a module that treats memory as C does: see `facade.tools.casts`.

An object is *exposed* if the bytes of its pointers can be reached, or if it may outlive what they
point to. It becomes plain bytes, and its pointers become numbers. Whatever those hold, they turn
back only into references that the module could name anyway, so nothing here is trusted.

| Module      | Its job                                                                    |
|-------------|----------------------------------------------------------------------------|
| preparation | Lets a member's pointer reach its container, and drops casts of nothing    |
| exposure    | Finds what is exposed, and the types that all else has then                |
| placement   | Finds what pointers in exposed memory name, and joins statics in an arena  |
| short       | Finds the pointers that need be no more than a virtual address of 2 bytes  |
| frames      | Passes down the locals that those may name, and notices when one has ended |
| addresses   | Pointers as integers, and alignment                                        |
| encoding    | The bytes of any other pointer, and the functions that make and read them  |
| lowering    | Rewrites the code and the objects                                          |

Pointers to plain data stay references in variables, so exposure does not spread to the buffers that
they meet, and they keep their exact bounds. Locals stay in their frames, since as statics they
would take RAM for good. What is persistent, or in a public signature, is never exposed: its layout
is a contract with a later version or another extension.
"""

import contextlib
import functools
from collections.abc import Collection, Mapping

from facade.core.errors import RefusedError
from facade.core.model import Module
from facade.tools import casts
from facade.tools.memory.exposure import Exposure
from facade.tools.memory.lowering import lower
from facade.tools.memory.placement import OUTLIVES_RAM, arena_of
from facade.tools.memory.preparation import with_containers, without_empty_casts
from facade.tools.points_to import PointsTo

__all__ = ["OUTLIVES_RAM", "arena_of", "with_safe_types"]


def with_safe_types(
    module: Module, alignments: Mapping[str, int], texts: Collection[str]
) -> Module:
    """A module that has them already stays as it is. Objects may ask for `alignments`, and the
    `texts` are string literals."""
    exposure = Exposure(module)
    invokes, is_ill_typed = exposure.invokes, exposure.reaches_pointers
    has_work = is_ill_typed or any(
        invoke.method in casts.METHODS or (alignments and casts.is_address(invoke))
        for _, invoke in invokes
    )
    stores = ((invoke, scope) for scope, invoke in invokes if invoke.method == "store")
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
