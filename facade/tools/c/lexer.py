"""The tokens of a preprocessed file (C11 6.4), and the parser's position among them."""

import contextlib
import enum
import re
from collections import ChainMap
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from facade.core.errors import RefusedError
from facade.text import characters
from facade.tools.c import source
from facade.tools.c.source import NO_ASSEMBLY, NO_FLOATS, header_hint, path_of, refuse_at

Scope = dict[str, bool]  # for each ordinary name that it declares, whether that is a typedef

_BEFORE_TYPES = ("{", "}", ";", "(", ",", "const", "volatile", "static", "extern", "typedef")


class Kind(enum.Enum):
    NAME = "name"
    KEYWORD = "keyword"
    PUNCTUATOR = "punctuator"
    INTEGER = "int"
    FLOAT = "float"
    CHARACTER = "char"
    STRING = "string"
    END = "end"


class Token(NamedTuple):
    """It is also the place of the nodes that it starts. `file` is as a line marker spells it."""

    kind: Kind
    text: str
    file: str
    line: int
    column: int


TAGS = ("struct", "union", "enum")
QUALIFIERS = ("const", "volatile", "restrict", "_Atomic")
STORAGE_CLASSES = ("typedef", "extern", "static", "auto", "register", "_Thread_local")
FUNCTION_SPECIFIERS = ("inline", "_Noreturn")
BASIC_TYPES = (
    *("void", "char", "short", "int", "long", "float", "double", "signed", "unsigned", "_Bool"),
)
TYPEOF = ("typeof", "__typeof", "__typeof__")
ASSEMBLY = ("asm", "__asm", "__asm__")
_KEYWORDS = {
    *(*TAGS, *QUALIFIERS, *STORAGE_CLASSES, *FUNCTION_SPECIFIERS, *BASIC_TYPES),
    *("if", "else", "switch", "case", "default", "while", "do", "for"),
    *("goto", "continue", "break", "return"),
    *("sizeof", "offsetof", "_Alignas", "_Alignof", "_Static_assert", "_Generic", "__label__"),
    *(*TYPEOF, "__auto_type", *ASSEMBLY),
}
_BRACKETS = {"(": ")", "[": "]", "{": "}"}
_REFUSED_WORDS = {
    **dict.fromkeys(("__int24", "__uint24"), "24-bit integers are not supported"),
    **dict.fromkeys(("_Accum", "_Fract"), "fixed-point types are not supported"),
    "__int128": "128-bit integers are not supported",
    "_Complex": NO_FLOATS,
}
# These change what a program does. Those that the parser does not ask for only advise.
_REFUSED_ATTRIBUTES = {
    *("address", "alias", "cleanup", "constructor", "destructor", "interrupt", "io", "mode"),
    *("naked", "signal", "transparent_union", "vector_size", "weakref"),
}

# Each character of the text stands for a byte. The preprocessor leaves #pragma and line markers.
_LEXEME = re.compile(
    r"""
      (?P<newline> \n )
    | (?P<space> [ \t\f\v\r\x1a]+ )
    | (?P<marker> ^\#\ (?P<line>\d+)\ "(?P<file>.*)"[ \d]*$ )
    | (?P<directive> ^\#.* )
    | (?P<string> (?:u8|[LuU])? "(?:[^"\\\n]|\\.)*+" )
    | (?P<char> [LuU]? '(?:[^'\\\n]|\\.)++' )
    | (?P<name> [A-Za-z_$][\w$]* )
    | (?P<number> \.?\d(?:[eEpP][+-]|[\w.])* )
    | (?P<punctuator> \.\.\. | -> | \+\+ | -- | && | \|\| | (?:<<|>>|[-+*/%&|^<>=!])=?
                    | [~?:;,.()\[\]{}] )
    | (?P<stray> \\u[0-9a-fA-F]{4} | \\U000[0-9a-fA-F]{5} | [\xc2-\xf4][\x80-\xbf]{1,3} | . )
    """,
    re.VERBOSE | re.MULTILINE | re.ASCII,
)
_INTEGER = re.compile(r"(0x[\da-f]+|0b[01]+|0[0-7]*|[1-9]\d*)(u?l{0,2}|l{1,2}u)", re.IGNORECASE)
_FLOAT = re.compile(r"\d*\.|\d+e|0x[\da-f.]+p", re.IGNORECASE)  # how one starts


def refuse_token(token: Token, cause: str) -> RefusedError:
    return refuse_at(path_of(token.file), token.line, cause)


class Attribute(NamedTuple):
    name: str
    place: Token
    arguments: list[Token]  # with their parentheses


@dataclass
class Tokens:
    kept: list[Token] = field(default_factory=list)
    # Each list is under the index of the token that follows it.
    attributes: dict[int, list[Attribute]] = field(default_factory=dict)
    _open: list[Token] = field(default_factory=list)  # brackets

    @classmethod
    def of(cls, text: str) -> "Tokens":
        tokens, stream = cls(), _scan(text)
        for token in stream:
            if token.text in ("__attribute__", "__attribute"):
                tokens._take_attributes(token, stream)
            else:
                tokens._keep(token)
        if tokens._open:
            bracket = tokens._open[-1]
            raise refuse_token(bracket, f"syntax error: this '{bracket.text}' is never closed")
        return tokens

    def _keep(self, token: Token) -> None:
        if token.text in _REFUSED_WORDS:
            raise refuse_token(token, _REFUSED_WORDS[token.text])
        if token.kind is Kind.NAME and len(token.text) > source.MAX_NAME_LENGTH:
            raise refuse_token(token, f"a name has at most {source.MAX_NAME_LENGTH} characters")
        if token.text in _BRACKETS:
            self._open.append(token)
            if len(self._open) > source.MAX_BRACKETS:
                raise refuse_token(token, f"brackets nest more than {source.MAX_BRACKETS} deep")
        elif token.text in _BRACKETS.values():
            self._close(token)
        self.kept.append(token)

    def _close(self, token: Token) -> None:
        if not self._open:
            raise refuse_token(token, f"syntax error: this '{token.text}' closes nothing")
        bracket = self._open.pop()
        if _BRACKETS[bracket.text] != token.text:
            cause = f"'{bracket.text}' is closed by the '{token.text}' of line {token.line}"
            raise refuse_token(bracket, f"syntax error: {cause}")

    def _take_attributes(self, keyword: Token, stream: Iterator[Token]) -> None:
        """Reads `((name, name(arguments), ...))`."""
        depth, found = 0, self.attributes.setdefault(len(self.kept), [])
        for token in stream:
            outer, depth = depth, depth + (token.text == "(") - (token.text == ")")
            if max(outer, depth) > 2 and found:
                found[-1].arguments.append(token)
            elif depth == 2 and token.kind in (Kind.NAME, Kind.KEYWORD):
                found.append(Attribute(name := token.text.strip("_"), keyword, []))
                if name in _REFUSED_ATTRIBUTES:
                    raise refuse_token(keyword, f"the attribute {name} is not supported")
            if depth <= 0:
                if token.text == ")" and depth == 0:
                    return
                break
        raise refuse_token(keyword, "syntax error: an attribute is in double parentheses")


def _scan(text: str) -> Iterator[Token]:
    file, line, line_start, count = "", 1, 0, 0
    for match in _LEXEME.finditer(text):
        match match.lastgroup:
            case "newline":
                line, line_start = line + 1, match.end()
            case "marker":
                file, line = match["file"], int(match["line"]) - 1
            case "space" | "directive":
                pass
            case group:
                try:
                    kind = _kind_of(group, match[0])
                except RefusedError as error:
                    raise refuse_at(path_of(file), line, f"syntax error: {error.cause}") from None
                token = Token(kind, match[0], file, line, match.start() - line_start)
                if (count := count + 1) > source.MAX_TOKENS:
                    cause = f"the source has more than {source.MAX_TOKENS} tokens"
                    raise refuse_token(token, cause)
                yield token


def _kind_of(group: str | None, text: str) -> Kind:
    match group:
        case "name" if text in _KEYWORDS:
            return Kind.KEYWORD
        case "number" if _INTEGER.fullmatch(text):
            return Kind.INTEGER
        case "number" if _FLOAT.match(text):
            return Kind.FLOAT
        case "number" if text.isdecimal():
            raise RefusedError("invalid octal constant")
        case "number":
            raise RefusedError(f"{text[:40]} is not a number")
        case "stray":
            raise RefusedError(_stray(text))
    return Kind(group)


def _stray(text: str) -> str:
    """The preprocessor passes a character on as it was saved, or as a universal character name."""
    if text == '"':
        return "the string has no closing quote"
    if text == "'":
        return "the character constant is empty, or has no closing quote"
    if text.startswith(("\\u", "\\U")):
        return characters.stray(chr(int(text[2:], 16)))
    is_latin_1 = len(text) == 1
    character = text if is_latin_1 else text.encode("latin-1").decode(errors="replace")[0]
    return characters.stray(character)


def _ended(tokens: list[Token]) -> list[Token]:
    return [*tokens, tokens[-1]._replace(kind=Kind.END, text="")]


class TokenStream:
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
