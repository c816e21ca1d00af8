"""From a file to its syntax tree, by recursive descent with no backtracking.

The methods follow the grammar of C11, annex A.2. The nodes are pycparser's, each with a token as
its place.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeVar

from pycparser import c_ast

from facade.tools.c import lexer, marks, preprocessor, source
from facade.tools.c.lexer import Attribute, Kind, Scope, Token, TokenStream, scan
from facade.tools.c.nodes import (
    Assembly,
    ConstantRange,
    EllipsisParameter,
    GenericSelection,
    StatementExpression,
    Typeof,
)
from facade.tools.c.source import TOO_DEEP, Node, header_hint, refuse
from facade.tools.names import Inlining

_ASSIGNMENTS = ("=", "*=", "/=", "%=", "+=", "-=", "<<=", ">>=", "&=", "^=", "|=")
_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {operator: level for level, row in enumerate(_LEVELS) for operator in row.split()}

_TYPE_STARTS = {
    *lexer.BASIC_TYPES,
    *lexer.TAGS,
    *lexer.QUALIFIERS,
    *lexer.TYPEOF,
    "__auto_type",
    "_Alignas",
}
_DECLARATION_STARTS = {*lexer.STORAGE_CLASSES, *lexer.FUNCTION_SPECIFIERS, "_Static_assert"}

_INLINING = {inlining.value for inlining in Inlining}

_Item = TypeVar("_Item")


class TranslationUnit(NamedTuple):
    name: str
    declarations: list[Node]
    size: int  # in nodes


def parse_files(
    paths: Sequence[Path], include_folders: Sequence[Path] = (), defines: Sequence[str] = ()
) -> list[TranslationUnit]:
    texts = [preprocessor.preprocess(path, include_folders, defines) for path in paths]
    pairs = zip(paths, preprocessor.without_unused_prototypes(texts), strict=True)
    return [_Parser(scan(text), [{}]).translation_unit(path.stem) for path, text in pairs]


@dataclass
class _Specifiers:
    start: Token
    type: Node = None
    qualifiers: list[str] = field(default_factory=list)
    storage: list[str] = field(default_factory=list)
    function: list[str] = field(default_factory=list)
    alignments: list[Node] = field(default_factory=list)
    attributes: list[Attribute] = field(default_factory=list)


@dataclass
class _Declarator:
    name: Token | None = None
    derivations: list[Node] = field(default_factory=list)  # the nearest to the name comes first
    parameters: Scope | None = None  # if it declares a function


def _declared(specifiers: _Specifiers, declarator: _Declarator, node_class: type[Node]) -> Node:
    """A declaration, a typedef or a type name, with camille.h's CAMILLE_DOES in its type."""
    name = declarator.name.text if declarator.name else None
    place, qualifiers = declarator.name or specifiers.start, specifiers.qualifiers
    base = specifiers.type or c_ast.IdentifierType(["int"], place)
    type = c_ast.TypeDecl(name, qualifiers, None, base, place)
    for derivation in reversed(declarator.derivations):
        derivation.type, type = type, derivation
    alignments = list(specifiers.alignments)
    does = marks.take_does(alignments)
    if node_class is c_ast.Typename:
        node = c_ast.Typename(None, qualifiers, alignments, type, place)
    elif "typedef" not in specifiers.storage:
        storage, function = specifiers.storage, specifiers.function
        node = c_ast.Decl(name, qualifiers, alignments, storage, function, type, None, None, place)
    elif alignments:
        raise refuse(alignments[0], "a typedef cannot be aligned, or have a mark of camille.h")
    else:
        node = c_ast.Typedef(name, qualifiers, specifiers.storage, type, place)
    if does:
        marks.limit(node, does)
    return node


def _without_declarator(specifiers: _Specifiers) -> Node:
    """It declares a tag, enumerators or an anonymous member."""
    words = specifiers.qualifiers, specifiers.alignments, specifiers.storage, specifiers.function
    return c_ast.Decl(None, *words, specifiers.type, None, None, specifiers.type.coord)


class _Parser(TokenStream):
    # The local labels in scope, each with a name that no other has, and no program can spell.
    _labels: Mapping[str, str] = {}

    def translation_unit(self, name: str) -> TranslationUnit:
        declarations = []
        try:
            while self.next.kind is not Kind.END:
                if not self.accept(";"):
                    declarations += self._declaration(may_define_function=True)
        except RecursionError:
            raise refuse(self.next, TOO_DEEP) from None
        level, size = declarations, 0
        for _ in range(source.MAX_NESTING):
            size += len(level)
            if not (level := [child for parent in level for child in parent]):
                return TranslationUnit(name, declarations, size)
        raise refuse(level[0], TOO_DEEP)

    def _separated(self, item: Callable[[], Node]) -> list[Node]:
        items = [item()]
        while self.accept(","):
            items.append(item())
        return items

    def _up_to_brace(self, item: Callable[[], Node]) -> list[Node]:
        """A list that may end with a comma."""
        items = []
        while not self.accept("}"):
            items.append(item())
            if self.next.text != "}":
                self.expect(",")
        return items

    def _parenthesised(self, item: Callable[[], _Item]) -> _Item:
        self.expect("(")
        inner = item()
        self.expect(")")
        return inner

    # Expressions (A.2.1). An operation has the place of its first operand.

    def _expression(self) -> Node:
        parts = self._separated(self._assignment)
        return c_ast.ExprList(parts, parts[0].coord) if parts[1:] else parts[0]

    def _assignment(self) -> Node:
        target = self._conditional()
        if operator := self.accept(*_ASSIGNMENTS):
            return c_ast.Assignment(operator.text, target, self._assignment(), target.coord)
        return target

    def _conditional(self) -> Node:
        condition = self._binary(0)
        if not self.accept("?"):
            return condition
        if_true = None if self.next.text == ":" else self._expression()
        self.expect(":")
        return c_ast.TernaryOp(condition, if_true, self._conditional(), condition.coord)

    def _binary(self, lowest: int) -> Node:
        left = self._unary()
        while (level := _PRECEDENCE.get(self.next.text, -1)) >= lowest:
            left = c_ast.BinaryOp(self.take().text, left, self._binary(level + 1), left.coord)
        return left

    def _unary(self, is_measured: bool = False) -> Node:
        """Or a cast. What `is_measured` by `sizeof` may also be a type by itself."""
        token = self.next
        if self.accept("++", "--", "&", "*", "+", "-", "~", "!"):
            operand = self._unary()
            return c_ast.UnaryOp(token.text, operand, operand.coord)
        if self.accept("sizeof", "_Alignof"):
            return c_ast.UnaryOp(token.text, self._unary(is_measured=True), token)
        if not (token.text == "(" and self._starts_type(self.after_next)):
            return self._postfix(self._primary())
        type = self._parenthesised(self._type_name)
        if self.next.text == "{":
            return self._postfix(c_ast.CompoundLiteral(type, self._initialiser(), [], token))
        return type if is_measured else c_ast.Cast(type, self._unary(), token)

    def _postfix(self, node: Node) -> Node:
        while operator := self.accept("[", "(", ".", "->", "++", "--"):
            match operator.text:
                case "[":
                    node = c_ast.ArrayRef(node, self._expression(), node.coord)
                    self.expect("]")
                case "(":
                    arguments = [] if self.next.text == ")" else self._separated(self._assignment)
                    node = c_ast.FuncCall(node, c_ast.ExprList(arguments, node.coord), node.coord)
                    self.expect(")")
                case "." | "->":
                    node = c_ast.StructRef(node, operator.text, self._identifier(), node.coord)
                case step:
                    node = c_ast.UnaryOp(f"p{step}", node, node.coord)
        return node

    def _primary(self) -> Node:
        token = self.next
        if token.kind is Kind.NAME and not self.is_typedef(token):
            return self._identifier()
        if token.kind in (Kind.INTEGER, Kind.FLOAT, Kind.CHARACTER):
            return c_ast.Constant(token.kind.value, self.take().text, token)
        if token.kind is Kind.STRING:
            return self._string()
        if self.accept("offsetof"):
            return self._parenthesised(lambda: self._offsetof(token))
        if self.accept("_Generic"):
            return self._parenthesised(lambda: self._generic_selection(token))
        if self.after_next.text == "{":
            return StatementExpression(token, self._parenthesised(self._compound_statement))
        return self._parenthesised(self._expression)

    def _generic_selection(self, keyword: Token) -> Node:
        node = GenericSelection(keyword, self._assignment(), [], [])
        while not node.values or self.next.text == ",":
            self.expect(",")
            node.types.append(None if self.accept("default") else self._type_name())
            self.expect(":")
            node.values.append(self._assignment())
        return node

    def _identifier(self) -> Node:
        name = self.expect_name()
        return c_ast.ID(name.text, name)

    def _string(self) -> Node:
        """The pieces stay apart, since an escape ends with its own. One prefix goes for all."""
        first, prefix, pieces = self.next, "", []
        while self.next.kind is Kind.STRING:
            own_prefix, quote, rest = self.take().text.partition('"')
            prefix = prefix or own_prefix
            pieces.append(quote + rest)
        if not pieces:
            self.fail()
        return c_ast.Constant(Kind.STRING.value, prefix + " ".join(pieces), first)

    def _offsetof(self, keyword: Token) -> Node:
        type = self._type_name()
        self.expect(",")
        member = self._identifier()
        while step := self.accept(".", "["):
            if step.text == ".":
                member = c_ast.StructRef(member, ".", self._identifier(), keyword)
            else:
                member = c_ast.ArrayRef(member, self._expression(), keyword)
                self.expect("]")
        arguments = c_ast.ExprList([type, member], keyword)
        return c_ast.FuncCall(c_ast.ID(keyword.text, keyword), arguments, keyword)

    # Declarations (A.2.2)

    def _starts_type(self, token: Token) -> bool:
        return token.text in _TYPE_STARTS or self.is_typedef(token)

    def _starts_declaration(self, token: Token) -> bool:
        return token.text in _DECLARATION_STARTS or self._starts_type(token)

    def _declaration(self, may_define_function: bool = False) -> list[Node]:
        if self.next.text == "_Static_assert":
            return [self._static_assertion()]
        specifiers = self._specifiers()
        if specifiers.type is None and (self.after_next.text != "(" or header_hint(self.next.text)):
            self.fail()  # only a function is an `int` without saying so
        if specifiers.type is not None and self.accept(";"):
            return [_without_declarator(specifiers)]
        declarations: list[Node] = []
        while not declarations or self.accept(","):
            start, declarator = self.position, self._declarator(needs_name=True)
            assert declarator.name is not None
            self.declare(declarator.name, is_typedef="typedef" in specifiers.storage)
            node = _declared(specifiers, declarator, c_ast.Decl)
            self._attach(node, specifiers.attributes + self.take_attributes(start))
            if may_define_function and not declarations and self.next.text == "{":
                return [self._function_definition(node, declarator)]
            if isinstance(node, c_ast.Decl) and self.accept("="):
                node.init = self._initialiser()
                is_alone = not (declarations or declarator.derivations)
                if isinstance(specifiers.type, Typeof) and is_alone:
                    specifiers.type.inferred = node.init
            declarations.append(node)
        self.expect(";")
        return declarations

    def _attach(self, declaration: Node, attributes: list[Attribute]) -> None:
        """An attribute joins the specifiers that say such things in standard C."""
        if attributes and isinstance(declaration, c_ast.Decl):
            declaration.funcspec = declaration.funcspec + [
                item.name for item in attributes if item.name in _INLINING
            ]
            declaration.align = declaration.align + self._alignments_in(attributes)

    def _alignments_in(self, attributes: list[Attribute]) -> list[Node]:
        """Without an argument, `aligned` asks for the most that any type needs, which is 1."""
        aligned = (item for item in attributes if item.name == "aligned" and item.arguments[2:])
        parsers = ((_Parser(iter(item.arguments), self._scopes), item.place) for item in aligned)
        return [c_ast.Alignas(own._parenthesised(own._expression), place) for own, place in parsers]

    def _function_definition(self, declaration: Node, declarator: _Declarator) -> Node:
        if declarator.parameters is None or isinstance(declaration, c_ast.Typedef):
            raise refuse(declaration, "syntax error: only a function has a body")
        body = self._compound_statement(declarator.parameters)
        return c_ast.FuncDef(declaration, None, body, declaration.coord)

    def _static_assertion(self) -> Node:
        keyword = self.take()
        self.expect("(")
        condition = self._conditional()
        message = self._string() if self.accept(",") else None
        self.expect(")")
        self.expect(";")
        return c_ast.StaticAssert(condition, message, keyword)

    def _specifiers(self) -> _Specifiers:
        """After a type, a typedef's name is the name that is being declared."""
        found = _Specifiers(self.next)
        while True:
            token = self.next
            found.attributes += self.take_attributes()
            if token.text in lexer.QUALIFIERS:
                found.qualifiers.append(self.take().text)
            elif token.text in lexer.STORAGE_CLASSES:
                found.storage.append(self.take().text)
            elif token.text in lexer.FUNCTION_SPECIFIERS:
                found.function.append(self.take().text)
            elif self.accept("_Alignas"):
                operand = self._parenthesised(self._type_or_expression)
                found.alignments.append(c_ast.Alignas(operand, token))
            elif found.type is None and token.text in lexer.TAGS:
                found.type = self._tagged_type()
            elif found.type is None and self.accept(*lexer.TYPEOF):
                found.type = Typeof(token, self._parenthesised(self._type_or_expression))
            elif found.type is None and self.accept("__auto_type"):
                found.type = Typeof(token, None)
            elif found.type is None and self._starts_type(token):
                found.type = c_ast.IdentifierType([self.take().text], token)
            elif token.text in lexer.BASIC_TYPES and isinstance(found.type, c_ast.IdentifierType):
                found.type.names.append(self.take().text)
            elif token.text in lexer.BASIC_TYPES or token.text in lexer.TAGS:
                cause = "syntax error: two types in one declaration; is a ';' missing?"
                raise refuse(found.type, cause)
            else:
                return found

    def _type_specifiers(self) -> _Specifiers:
        """Those of a member or a type name."""
        found = self._specifiers()
        if found.type is None:
            self.fail()
        if others := found.storage + found.function:
            raise refuse(found.start, f"syntax error: {others[0]} does not belong here")
        return found

    def _type_or_expression(self) -> Node:
        return self._type_name() if self._starts_type(self.next) else self._expression()

    def _tagged_type(self) -> Node:
        """A struct, a union or an enum. It keeps `packed`, and an `_Alignas` for each `aligned`."""
        keyword, attributes, tag = self.take(), self.take_attributes(), self.accept_name()
        name, contents = tag.text if tag else None, None
        if tag is None or self.next.text == "{":
            self.expect("{")
            contents = self._enumerators() if keyword.text == "enum" else self._members()
            attributes += self.take_attributes()
        kept = [
            c_ast.Attribute(a.name, None, None, a.place) for a in attributes if a.name == "packed"
        ]
        if keyword.text == "enum":
            return c_ast.Enum(name, contents, None, keyword, attributes=kept)
        node_class = c_ast.Struct if keyword.text == "struct" else c_ast.Union
        kept += self._alignments_in(attributes)
        return node_class(name, contents, tag or keyword, attributes=kept)

    def _members(self) -> list[Node]:
        members = []
        while not self.accept("}"):
            members += [] if self.accept(";") else self._member_declaration()
        return members

    def _member_declaration(self) -> list[Node]:
        if self.next.text == "_Static_assert":
            return [self._static_assertion()]
        specifiers = self._type_specifiers()
        if self.accept(";"):
            return [_without_declarator(specifiers)]
        members = self._separated(lambda: self._member(specifiers))
        self.expect(";")
        return members

    def _member(self, specifiers: _Specifiers) -> Node:
        start = self.position
        declarator = _Declarator() if self.next.text == ":" else self._declarator(needs_name=True)
        member = _declared(specifiers, declarator, c_ast.Decl)
        member.bitsize = self._conditional() if self.accept(":") else None
        self._attach(member, specifiers.attributes + self.take_attributes(start))
        return member

    def _enumerators(self) -> Node:
        first = self.fail() if self.next.text == "}" else self.next
        return c_ast.EnumeratorList(self._up_to_brace(self._enumerator), first)

    def _enumerator(self) -> Node:
        name = self.expect_name()
        value = self._conditional() if self.accept("=") else None
        self.declare(name)
        return c_ast.Enumerator(name.text, value, name)

    def _declarator(self, needs_name: bool) -> _Declarator:
        """Where the name may be left out, `(T)` is a list of parameters if T is a type."""
        pointers = []
        while star := self.accept("*"):
            pointers.append(c_ast.PtrDecl(self._words(*lexer.QUALIFIERS), None, star))
        starts_parameters = self.after_next.text == ")" or self._starts_declaration(self.after_next)
        if (needs_name or not starts_parameters) and self.accept("("):
            declarator = self._declarator(needs_name)
            self.expect(")")
        else:
            declarator = _Declarator(self.expect_name() if needs_name else self.accept_name())
        while bracket := self.accept("[", "("):
            place = declarator.name or bracket
            if bracket.text == "[":
                declarator.derivations.append(self._array_suffix(place))
                continue
            with self.scope() as names:
                function = c_ast.FuncDecl(self._parameter_list(), None, place)
            if not declarator.derivations:
                declarator.parameters = names
            declarator.derivations.append(function)
        declarator.derivations += reversed(pointers)
        return declarator

    def _words(self, *allowed: str) -> list[str]:
        return [token.text for token in iter(lambda: self.accept(*allowed), None)]

    def _array_suffix(self, place: Token) -> Node:
        words, length = self._words("static", *lexer.QUALIFIERS), None
        if (self.next.text, self.after_next.text) == ("*", "]"):
            length = c_ast.ID("*", self.take())
        elif self.next.text != "]":
            length = self._assignment()
        self.expect("]")
        return c_ast.ArrayDecl(None, length, words, place)

    def _parameter_list(self) -> Node | None:
        if self.accept(")"):
            return None
        parameters = self._separated(self._parameter)
        closing = self.expect(")")
        if isinstance(parameters[0], c_ast.ID) and self._starts_declaration(self.next):
            raise refuse(closing, "old-style parameters are not supported")
        return c_ast.ParamList(parameters, parameters[0].coord)

    def _parameter(self) -> Node:
        if dots := self.accept("..."):
            if self.next.text != ")":
                self.fail()
            return EllipsisParameter(dots)
        specifiers = self._specifiers()
        if specifiers.type is None:
            if self.after_next.text not in (",", ")"):
                self.fail()
            return self._identifier()
        declarator = self._declarator(needs_name=False)
        if declarator.name is None:
            return _declared(specifiers, declarator, c_ast.Typename)
        self.declare(declarator.name)
        return _declared(specifiers, declarator, c_ast.Decl)

    def _type_name(self) -> Node:
        specifiers, declarator = self._type_specifiers(), self._declarator(needs_name=False)
        if name := declarator.name:
            raise refuse(name, f"syntax error before '{name.text}'")
        return _declared(specifiers, declarator, c_ast.Typename)

    def _initialiser(self) -> Node:
        if brace := self.accept("{"):
            return c_ast.InitList(self._up_to_brace(self._designated_initialiser), brace)
        return self._assignment()

    def _designated_initialiser(self) -> Node:
        designators = []
        while token := self.accept("[", "."):
            if token.text == ".":
                designators.append(self._identifier())
            else:
                designators.append(c_ast.ArrayDesignator(self._constant_or_range(), token))
                self.expect("]")
        if not designators:
            return self._initialiser()
        self.expect("=")
        return c_ast.NamedInitializer(designators, self._initialiser(), designators[0].coord)

    def _constant_or_range(self) -> Node:
        first = self._conditional()
        if not self.accept("..."):
            return first
        return ConstantRange(first.coord, first, self._conditional())

    # Statements (A.2.3)

    def _compound_statement(self, names: Scope | None = None) -> Node:
        """A label is an item of the block by itself, so a run of cases does not nest."""
        brace, items = self.expect("{"), []
        outer_labels = self._labels
        while self.accept("__label__"):
            local = self._separated(self.expect_name)
            self._labels = {**self._labels, **{n.text: f"{n.text} {self.position}" for n in local}}
            self.expect(";")
        with self.scope(names):
            while not self.accept("}"):
                if label := self._label():
                    items.append(label)
                elif self._starts_declaration(self.next):
                    items += self._declaration()
                else:
                    items.append(self._statement())
        self._labels = outer_labels
        return c_ast.Compound(items, brace)

    def _label_name(self) -> str:
        name = self.expect_name().text
        return self._labels.get(name, name)

    def _label(self) -> Node | None:
        token = self.next
        if self.accept("case"):
            label = c_ast.Case(self._constant_or_range(), [], token)
        elif self.accept("default"):
            label = c_ast.Default([], token)
        elif token.kind is Kind.NAME and self.after_next.text == ":":
            label = c_ast.Label(self._label_name(), None, token)
        else:
            return None
        self.expect(":")
        return label

    def _substatement(self) -> Node:
        """It is a block, with or without braces."""
        with self.scope():
            labels, statement = list(iter(self._label, None)), self._statement()
        return c_ast.Compound([*labels, statement], labels[0].coord) if labels else statement

    def _statement(self) -> Node:
        if self.next.text == "{":
            return self._compound_statement()
        if keyword := self.accept("if", "switch", "while", "do", "for"):
            with self.scope():
                return self._selection_or_iteration(keyword)
        token = self.next
        if self.accept("goto"):
            node = c_ast.Goto(self._label_name(), token)
        elif self.accept("break"):
            node = c_ast.Break(token)
        elif self.accept("continue"):
            node = c_ast.Continue(token)
        elif self.accept(*lexer.ASSEMBLY):
            self._words("volatile", "inline", "goto")
            self.skip_parentheses()
            node = Assembly(token)
        elif self.accept("return"):
            return c_ast.Return(self._expression_before(";"), token)
        else:
            expression = self._expression_before(";")
            return c_ast.EmptyStatement(token) if expression is None else expression
        self.expect(";")
        return node

    def _selection_or_iteration(self, keyword: Token) -> Node:
        if keyword.text == "for":
            self.expect("(")
            if self._starts_declaration(self.next):
                first = c_ast.DeclList(self._declaration(), keyword)
            else:
                first = self._expression_before(";")
            condition, step = self._expression_before(";"), self._expression_before(")")
            return c_ast.For(first, condition, step, self._substatement(), keyword)
        if keyword.text == "do":
            body = self._substatement()
            self.expect("while")
            condition = self._parenthesised(self._expression)
            self.expect(";")
            return c_ast.DoWhile(condition, body, keyword)
        condition, body = self._parenthesised(self._expression), self._substatement()
        if keyword.text == "if":
            otherwise = self._substatement() if self.accept("else") else None
            return c_ast.If(condition, body, otherwise, keyword)
        return (c_ast.While if keyword.text == "while" else c_ast.Switch)(condition, body, keyword)

    def _expression_before(self, end: str) -> Node | None:
        expression = None if self.next.text == end else self._expression()
        self.expect(end)
        return expression
