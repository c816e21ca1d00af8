"""What each integer and each reference of a whole program may be, in variables and in memory.

It is a value-set analysis, after Balakrishnan and Reps. Since every access is checked, a write
stays inside the span of its reference, and an index that has been used lies inside its array.

A field holds its first value or what any write has left there (`memory`). One at a constant address
is also followed through the code, and from one command to the next (`state`), so a size that is set
before it is read is a constant. Nothing is known of persistent, secret or volatile data, or of what
another extension has been given. The facts are of the graphs as they stand: each pass that needs
them asks anew.
"""

from facade.tools.inference.facts import Access, Facts
from facade.tools.inference.solver import infer

__all__ = ["Access", "Facts", "infer"]
