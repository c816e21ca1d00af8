"""Builds a module's declarations from their syntax trees."""

import dataclasses
from typing import Any

import lark

from facade.core import model
from facade.core.errors import Source, require
from facade.core.policy import Binding, Credential, Rule
from facade.core.types import BYTES, Does, Int, Kind, Layout, Slot, Type
from facade.text.functions import FunctionBuilder, Setting, settings, with_line
from facade.text.words import of_type


@lark.v_args(inline=True)
class ModuleBuilder(FunctionBuilder):
    def start(self, name: str, *items: object) -> model.Module:
        return model.Module(
            name,
            of_type(items, model.Function),
            of_type(items, model.Object),
            of_type(items, model.Sticky),
            of_type(items, Layout),
            classes=of_type(items, model.Class),
            instances=of_type(items, model.Instances),
            uses=of_type(items, model.Use),
            rules=of_type(items, Rule),
            credentials=of_type(items, Credential),
            **settings(items),
        )

    def aid(self, value: bytes) -> Setting:
        return Setting("aid", value)

    def default(self) -> Setting:
        return Setting("is_default", True)

    def small(self) -> Setting:
        return Setting("is_small", True)

    def layout(self, name: str, size: int, *slots: Slot) -> Layout:
        return Layout(name, size, slots)

    def slot(self, offset: int, type: Type, kinds: Kind | None) -> Slot:
        return Slot(offset, type, Kind.ANY if kinds is None else kinds)

    def object(
        self,
        kind: Kind,
        name: str,
        size: int,
        layout: str | None,
        data: bytes | None,
        links: tuple[model.Link, ...],
        source_type: str | None,
    ) -> model.Object:
        plain = model.Object(name, kind, size, layout or BYTES, data or b"", links)
        return dataclasses.replace(plain, source_type=source_type or "")

    def paged(self, name: str, size: int, source_type: str | None) -> model.Object:
        plain = self.object(Kind.PERSISTENT, name, size, None, None, (), source_type)
        return dataclasses.replace(plain, is_paged=True)

    @with_line
    def class_(
        self,
        meta: lark.tree.Meta,
        name: str,
        parent: str | None,
        size: int,
        layout: str | None,
        kinds: Kind | None,
        is_public: bool | None,
        is_counted: bool | None,
        source_type: str | None,
        position: Source | None,
    ) -> model.Class:
        source, kinds = position or self._source(meta), Kind.WRITABLE if kinds is None else kinds
        flags = bool(is_public), bool(is_counted)
        return model.Class(
            name, parent, source, size, layout or BYTES, kinds, *flags, source_type or ""
        )

    def instances(
        self, kind: Kind, name: str, count: int, of: str, *fields: model.Fields
    ) -> model.Instances:
        return model.Instances(name, kind, count, of, fields)

    def use(self, extension: str, identity: bytes | None, *items: Any) -> model.Use:
        functions, classes = of_type(items, model.Function), of_type(items, model.Class)
        return model.Use(extension, functions, classes, identity or b"")

    @with_line
    def used_function(
        self,
        meta: lark.tree.Meta,
        role: model.Role,
        name: str,
        parameters: tuple[model.Parameter, ...],
        result: Type | None,
        does: Does,
        position: Source | None,
    ) -> model.Function:
        source = position or self._source(meta)
        return model.Function(name, role, parameters, result, (), (), (), source, does=does)

    @with_line
    def used_class(
        self,
        meta: lark.tree.Meta,
        name: str,
        parent: str | None,
        is_counted: bool | None,
        position: Source | None,
    ) -> model.Class:
        source = position or self._source(meta)
        return model.Class(name, parent, source, is_counted=bool(is_counted))

    @with_line
    def rule(
        self,
        meta: lark.tree.Meta,
        subject: str,
        binding: str,
        identity: bytes | None,
        right: str | None,
        guard: str | None,
        position: Source | None,
    ) -> Rule:
        source = position or self._source(meta)
        return Rule(subject, Binding(binding), identity or b"", right or "", guard, source)

    def secret(self, item: model.Object | model.Sticky) -> model.Object | model.Sticky:
        return dataclasses.replace(item, is_secret=True)

    def sticky(self, name: str, type: Type, *values: int) -> model.Sticky:
        require(isinstance(type, Int), None, "a sticky array holds integers")
        assert isinstance(type, Int)
        return model.Sticky(name, type, values)

    binding = str
    fields, credential, link = model.Fields, Credential, model.Link
