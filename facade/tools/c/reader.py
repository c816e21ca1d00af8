"""The parser's place among the tokens, which names are types there, and its syntax errors."""

import contextlib
import re
from collections import ChainMap
from collections.abc import Iterator

from facade.core.errors import RefusedError
from facade.tools.c.source import NO_ASSEMBLY
from facade.tools.c.tokens import ASSEMBLY, Attribute, Kind, Token, Tokens, refuse_token

Scope = dict[str, bool]  # for each ordinary name that it declares, whether that is a typedef

_BEFORE_TYPES = ("{", "}", ";", "(", ",", "const", "volatile", "static", "extern", "typedef")
_HEADERS = {
    r"u?int(_least|_fast|ptr|max)?\d*_t": "stdint.h",
    r"size_t|ptrdiff_t|NULL": "stddef.h",
    r"align(as|of)": "stdalign.h",
    r"va_(list|start|arg|copy|end)": "stdarg.h",
    r"bool|true|false": "stdbool.h",
    r"PROGMEM|PSTR|PGM_\w+|pgm_\w+|(mem|str)[a-z]+_r?PF?": "avr/pgmspace.h",
    r"mem(c?cpy|move|set|cmp|r?chr|mem)|str(n?len|n?(case)?cmp|[ln]?(cpy|cat))": "string.h",
    r"str(r?chr|chrnul|(case)?str|c?spn|pbrk|sep|tok_r)": "string.h",
    r"ffsl{0,2}|str(tok|lwr|upr|rev|coll|xfrm|error)": "string.h",
    r"l{0,2}(abs|div(_t)?)|ato(i|ll?)|strtou?ll?|(i|u|u?l)toa|qsort|bsearch|abort": "stdlib.h",
    r"s?rand(om)?(_r)?|RAND_MAX": "stdlib.h",
    r"v?(f|sn?)?printf|v?sscanf|f?put[cs]|putchar|fflush|fwrite|FILE|std(out|err)": "stdio.h",
    r"atomic_\w+|memory_order\w*": "stdatomic.h",
    r"errno|ERANGE": "errno.h",
    r"assert|static_assert": "assert.h",
    r"(camille|CAMILLE)_\w+": "camille.h",
}


def header_hint(name: str) -> str:
    """To follow a refusal of a name that is not declared."""
    headers = (header for pattern, header in _HEADERS.items() if re.fullmatch(pattern, name))
    return next((f"; include <{header}>" for header in headers), "")


def _ended(tokens: list[Token]) -> list[Token]:
    return [*tokens, tokens[-1]._replace(kind=Kind.END, text="")]


class Reader:
    """Labels, tags and members have name spaces of their own, and so are in no scope here."""

    def __init__(self, tokens: Tokens) -> None:
        self._tokens = _ended(tokens.kept)
        self._attributes = dict(tokens.attributes)
        self._index = 0
        self._scopes: ChainMap[str, bool] = ChainMap()

    @property
    def next(self) -> Token:
        return self._tokens[self._index]

    @property
    def after_next(self) -> Token:
        return self._tokens[min(self._index + 1, len(self._tokens) - 1)]

    def take(self) -> Token:
        token = self.next
        if token.kind is Kind.END:
            raise self.error()
        self._index += 1
        return token

    def accept(self, *texts: str) -> Token | None:
        return self.take() if self.next.text in texts else None

    def accept_name(self) -> Token | None:
        return self.take() if self.next.kind is Kind.NAME else None

    def expect(self, text: str) -> Token:
        if self.next.text != text:
            raise self.error()
        return self.take()

    def expect_name(self) -> Token:
        if self.next.kind is not Kind.NAME:
            raise self.error()
        return self.take()

    def skip_parentheses(self) -> None:
        self.expect("(")
        depth = 1
        while depth:
            depth += {"(": 1, ")": -1}.get(self.take().text, 0)

    @property
    def position(self) -> int:
        return self._index

    def take_attributes(self, start: int | None = None) -> list[Attribute]:
        """Those just before the next token, or all that are left from that position on."""
        positions = range(self._index if start is None else start, self._index + 1)
        return [item for at in positions for item in self._attributes.pop(at, ())]

    @contextlib.contextmanager
    def within(self, attribute: Attribute) -> Iterator[None]:
        """Reads its arguments, in the present scope."""
        outer = self._tokens, self._index, self._attributes
        self._tokens, self._index, self._attributes = _ended(attribute.arguments), 0, {}
        yield
        self._tokens, self._index, self._attributes = outer

    @contextlib.contextmanager
    def scope(self, names: Scope | None = None) -> Iterator[Scope]:
        """A function's body goes on with the `names` of its parameter list."""
        names = {} if names is None else names
        self._scopes.maps.insert(0, names)
        yield names
        del self._scopes.maps[0]

    def declare(self, name: Token, is_typedef: bool = False) -> None:
        self._scopes[name.text] = is_typedef

    def is_typedef(self, token: Token) -> bool:
        return token.kind is Kind.NAME and self._scopes.get(token.text, False)

    def error(self) -> RefusedError:
        """The next token cannot come here."""
        token, before = self.next, self._tokens[max(self._index - 1, 0)]
        if token.kind is Kind.END:
            return refuse_token(token, "syntax error: the file ends too soon")
        if name := self._unknown_type():
            return refuse_token(name, f"{name.text} is not a type{header_hint(name.text)}")
        if token.text.startswith("CAMILLE_"):
            return refuse_token(token, f"{token.text} is not declared{header_hint(token.text)}")
        if token.text in ASSEMBLY:
            return refuse_token(token, NO_ASSEMBLY)
        cause = f"syntax error before '{token.text[:40]}'"
        if before.line < token.line and before.text not in ("{", "}", ";", ","):
            return refuse_token(before, f"{cause} on line {token.line}; is a ';' missing?")
        return refuse_token(token, cause)

    def _unknown_type(self) -> Token | None:
        """A name at or just before the error that stands where only a type's could."""
        for at in range(self._index, max(self._index - 3, 0), -1):
            if len(window := self._tokens[at - 1 : at + 3]) < 4:
                continue
            before, name, after, then = window
            if name.kind is not Kind.NAME or self.is_typedef(name):
                continue
            declares = after.kind is Kind.NAME and after.line == name.line
            points = after.text == "*" and at >= self._index - 1
            casts = (before.text, after.text, then.kind) == ("(", ")", Kind.NAME)
            is_type = declares or points or casts or name.text.endswith("_t")
            if is_type and before.text in _BEFORE_TYPES:
                return name
        return None
