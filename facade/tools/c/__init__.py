"""The C front end: C11 on a 16-bit `int`, to FAÇADE that is plain and has no proof yet.

| Stage        | Modules                                                            |
|--------------|--------------------------------------------------------------------|
| Syntax       | source, ctypes, preprocessor, lexer, nodes, marks, parser, library |
| State        | layouts, context                                                   |
| Values       | conversions, operators, places, constants, arrays, classes         |
| Declarations | declarators, initialisers, exports, declarations                   |
| Code         | builtins, expressions, statements, program                         |

Each module imports only those before it here. Where C's grammar is recursive, the way back is
`context.Grammar`. Then facade.tools.memory makes the module's casts safe.
"""

from facade.tools.c.program import compile_c
from facade.tools.c.source import quoted

__all__ = ["compile_c", "quoted"]
