"""The C front end: C99 on a 16-bit `int`, to FAÇADE that is plain and has no proof yet.

| Stage        | Modules                                                                      |
|--------------|------------------------------------------------------------------------------|
| Common       | limits, source, ctypes, nodes, descriptions, usability, voids, layouts,      |
|              | context, literals, marks                                                     |
| Reading      | preprocessor, tokens, reader, expression_syntax, syntax, library             |
| Components   | signatures, effects, policies, classes                                       |
| Values       | copies, pointers, conversions, bitfields, operators, constants, tables,      |
|              | arrays, places, intrinsics, variadics                                        |
| Types        | generics, tags, declarators                                                  |
| Declarations | exports, initialisers, images, instances, objects, declarations              |
| Expressions  | calls, lvalues, expressions                                                  |
| Statements   | switches, statements                                                         |
| The module   | formats, roots, program                                                      |

Each module imports only those before it here. Where C's grammar is recursive, the way back is
`context.Grammar`. Then facade.tools.memory makes the module's casts safe.
"""

from facade.tools.c.program import compile_c
from facade.tools.c.source import quoted

__all__ = ["compile_c", "quoted"]
