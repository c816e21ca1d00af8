"""The C front end: C99 on a 16-bit `int`, to FAÇADE that is plain and has no proof yet."""

from facade.tools.c.program import compile_c

__all__ = ["compile_c"]
