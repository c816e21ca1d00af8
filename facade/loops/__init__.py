"""How often the loops of a verified function can iterate, for a policy's limits on time."""

from facade.loops.counting import Loop, loops_of
from facade.loops.nests import TangledError

__all__ = ["Loop", "TangledError", "loops_of"]
