"""Paged objects, whose pages the kernel hands out and takes back."""

import dataclasses

from avr_backend.code import Condition
from avr_backend.values import Word, address_of, widened, word
from camille.binding.context import CompileContext
from camille.components.component import binds
from camille.components.kernel import call_kernel
from camille.components.references import ReferenceComponent
from facade.core.model import Symbol
from facade.operations.traps import Check, Trap
from firmware import abi


class PagedComponent(ReferenceComponent):
    @binds("+")
    def advance(self, context: CompileContext) -> Word:
        """A paged object starts a page, so only that page's number is added to an index."""
        code, reference, receiver = context.code, context.reference(0), context.invoke.receiver
        item = context.caller.scope.object(receiver.name) if isinstance(receiver, Symbol) else None
        start = address_of(reference.base)
        if not (item and item.is_paged and start) or context.range(1).constant is not None:
            return super().advance(context)
        low, high = code.resize(context.word(1), 2, signed=context.range(1).low < 0)
        address = (low, *code.subtract((high,), word(-start)[1:]))
        return dataclasses.replace(reference, address=address).bytes

    @binds("take", "release", "taken")
    def pages(self, context: CompileContext) -> Word:
        code, first, count = context.code, context.word(1), context.word(2)
        if context.needs(Check.INDEX):
            pages = word(context.facts(0).length.low // abi.PAGE_SIZE)
            with code.checking():
                code.check(Condition(first, "<=", pages), Trap.BOUNDS)
                code.check(Condition(count, "<=", code.subtract(pages, first)), Trap.BOUNDS)
        logical = code.add(first[:1], context.reference(0).base[1:])
        entry, size = abi.Entry[context.invoke.method.upper()], min(context.result_size, 1)
        result = call_kernel(code, entry, logical, count[:1], result_size=size)
        return widened(result, context.result_size)
