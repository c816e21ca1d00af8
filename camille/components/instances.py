"""Instances of the classes that modules define. A counted class overrides how they are copied."""

import dataclasses

from avr_backend.code import Condition
from avr_backend.isa.relocatable import Address
from avr_backend.values import Word, word
from camille.binding.context import CompileContext
from camille.binding.values import Instance, Reference, Value
from camille.components import counting, invocations
from camille.components.bounds import check_bounds
from camille.components.component import BindingFactory, binds
from camille.components.references import ReferenceComponent
from camille.linker.routes import Request
from camille.linker.storage import TAGS
from camille.linker.symbols import table_of
from facade.core.policy import FREE
from facade.linking.peers import Member
from facade.operations.traps import Check, Trap

_SLOTS = ReferenceComponent()


def _class_of(context: CompileContext) -> Member:
    return context.caller.peer.member(context.caller.scope.class_of(context.invoke.receiver).name)


def _receiver(context: CompileContext) -> Instance:
    instance = Instance.of(context.word(0))
    if context.needs(Check.NULL) and not instance.is_named:
        context.code.check(instance.exists, Trap.NULL)
    return instance


def _check_slot(context: CompileContext) -> None:
    check_bounds(context, 0, context.range(1).low, word(Instance.SIZE))
    if context.needs(Check.LIFETIME):
        slot, instance = context.reference(0), Instance.of(context.word(2))
        context.code.check(Condition((slot.tag,), ">=", (instance.tag,)), Trap.LIFETIME)


class InstanceComponent(BindingFactory):
    def bind(self, context: CompileContext) -> Value:
        """A class's own method is bound as the policy of that class, or of a parent, says."""
        if (selector := context.invoke.selector) is None:
            return super().bind(context)
        peer, asked = context.caller.peer, context.caller.scope.class_asked(context.invoke)
        _receiver(context)
        request = Request(peer.name, peer.member(asked or ""), selector)
        arguments = [operand.bytes for operand in context.operands]
        return Value(invocations.bind_request(context, request, arguments))

    @binds("copy")
    def copy(self, context: CompileContext) -> Word:
        return context.word(0)

    @binds("store")
    def copy_to_slot(self, context: CompileContext) -> Word:
        """The receiver is the slot, and operand 2 the instance."""
        _check_slot(context)
        return _SLOTS.store(context.without(*Check))

    @binds("==", "!=")
    def compare(self, context: CompileContext) -> Value:
        a, b = (Instance.of(context.word(position)).place for position in (0, 1))
        return context.truth(Condition(a, context.invoke.method, b))

    @binds("fields")
    def fields(self, context: CompileContext) -> Word:
        code, instance = context.code, _receiver(context)
        shape = context.caller.links.shapes[_class_of(context)]
        base = code.add_constant(instance.address, shape.fields_at)
        limit = code.add_constant(instance.address, shape.size)
        return Reference(base, base, limit, instance.tag).bytes


class CountedComponent(InstanceComponent):
    """A copy in a variable is counted by `counting.holding`, just while the count can be seen."""

    @binds("store")
    def copy_to_slot(self, context: CompileContext) -> Word:
        _check_slot(context)
        slot = context.reference(0)
        address = context.code.add_constant(slot.address, context.range(1).low)
        counting.assign(context.code, address, slot.tag, context.word(2))
        return ()

    @binds("free")
    def free(self, context: CompileContext) -> Word:
        code, instance = context.code, _receiver(context)
        request = Request(context.caller.peer.name, _class_of(context), FREE)
        if guards := invocations.admit(context, request, [instance.bytes]).guards:
            context.note("inline", str(request), guards)
        return counting.free(code, instance)


class InstancesComponent(BindingFactory):
    @binds("pick")
    def pick(self, context: CompileContext) -> Word:
        code, index, first = context.code, context.word(1), self._first(context)
        declared = context.caller.scope.instances(context.invoke.receiver)
        if context.needs(Check.INDEX):
            code.check(Condition(index, "<", word(declared.count)), Trap.BOUNDS)
        stride = context.caller.links.shapes[context.caller.peer.member(declared.of)].stride
        start = context.caller.address_of_name(declared.name)
        if (known := context.range(1).constant) is None:
            index = code.copy(index[:1])  # so that the checker finds the very byte in the product
            address = code.add_constant(code.multiply(index, word(stride), 2), start)
        else:
            address = word(start + known * stride)
        return dataclasses.replace(first, address=address, index=index[0]).bytes

    @binds("new")
    def new(self, context: CompileContext) -> Word:
        declared = context.caller.scope.instances(context.invoke.receiver)
        return counting.allocate(context.code, self._first(context), declared.count)

    def _first(self, context: CompileContext) -> Instance:
        caller = context.caller
        declared = caller.scope.instances(context.invoke.receiver)
        table = Address(caller.links.symbol(caller.peer.name, table_of(declared.name)))
        start = caller.address_of_name(declared.name)
        return Instance(word(table), word(start), int(TAGS[declared.kind]), 0)
