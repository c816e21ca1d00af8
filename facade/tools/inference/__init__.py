"""What each integer and each reference of a whole program may be, in variables and in memory.

It is a value-set analysis, after Balakrishnan and Reps. Since every access is checked, a write
stays inside the span of its reference, and an index that has been used lies inside its array.
"""

from facade.tools.inference.facts import Access, Facts
from facade.tools.inference.solver import infer

__all__ = ["Access", "Facts", "infer"]
