"""Logs what the reference interpreter really does, and follows that through the model.

Events come from its accesses to memory and from its frames. Nothing here reads a certificate.
"""

import contextlib
import dataclasses
from unittest import mock

from facade.core.model import Role
from facade.core.proof import Action
from facade.core.types import Int, Kind
from facade.interpreter import Interpreter, TrapError, operations
from facade.interpreter.memory import Memory, Pointer
from facade.interpreter.store import Store
from facade.linking.peers import Member, Peer, Peers
from facade.security.events import Event
from facade.security.model import FINAL, INITIAL, model_of
from facade.security.summary import event_name


def with_random_secrets(module, rng):
    def marked(items):
        return tuple(dataclasses.replace(item, is_secret=rng.random() < 0.5) for item in items)

    objects, stickies = marked(module.objects), marked(module.stickies)
    return dataclasses.replace(module, objects=objects, stickies=stickies)


class Tracer(Interpreter):
    """`follow` raises AssertionError if the command's trace is no path of the model."""

    def __post_init__(self):
        super().__post_init__()
        modules = [item.module for item in (*self.others, self.verified)]
        summaries = {item.module.name: item.summary for item in (*self.others, self.verified)}
        self.model = model_of(Peers(map(Peer.of, modules)), summaries)
        self.trace = []
        store = self._store
        self._owners = {memory: member for member, memory in store.objects.items()}
        for member, cells in store.instances.items():
            self._owners |= {memory: member for cell in cells for memory in cell.fields.values()}
        self._stickies = {id(values): member for member, values in store.stickies.items()}
        self._secrets = {
            Member(module.name, item.name)
            for module in modules
            for item in (*module.objects, *module.stickies)
            if item.is_secret
        }

    def follow(self, name, arguments=(), extension=None):
        self.trace = []
        with self._watching():
            try:
                self.call(name, arguments, extension)
                self._log(Action.SEND, "", "reply")
            except TrapError:
                self._log(Action.SEND, "", "trap")
        assert_is_path(self.model, self.trace)
        return self.trace

    @contextlib.contextmanager
    def _watching(self):
        def after(owner, name, note):
            real = getattr(owner, name)

            def watched(*arguments):
                result = real(*arguments)
                note(*arguments)
                return result

            return mock.patch.object(owner, name, watched)

        with (
            after(Pointer, "read", lambda pointer, *_: self._read(pointer.memory)),
            after(Pointer, "load", self._loaded),
            after(Pointer, "write", lambda pointer, *_: self._written(pointer.memory)),
            after(Memory, "wipe", self._written),
            after(Store, "manage_pages", self._paged),
            after(operations, "sticky", self._sticky),
        ):
            yield

    def _log(self, *parts):
        self.trace.append(Event(*parts))

    def _read(self, memory):
        if self._owners.get(memory) in self._secrets:
            self._log(Action.READ, *self._owners[memory])

    def _loaded(self, pointer, displacement, type):
        if not isinstance(type, Int):  # an integer has been `read`
            self._read(pointer.memory)

    def _written(self, memory):
        if (owner := self._owners.get(memory)) and memory.kind is Kind.PERSISTENT:
            self._log(Action.WRITE, *owner)
        elif owner and memory.kind is Kind.RAM:
            name = owner.name if owner in self._secrets else "statics"
            self._log(Action.CHANGE, owner.extension, name)

    def _paged(self, store, method, memory, *pages):
        if method == "taken":
            self._read(memory)
            return
        self._written(memory)
        if self._owners[memory] in self._secrets:
            self._log(Action.WRITE, self._owners[memory].extension, "pages")

    def _sticky(self, values, arguments):
        owner = self._stickies[id(values)]
        if arguments[1:] or owner in self._secrets:
            self._log(Action.WRITE if arguments[1:] else Action.READ, *owner)

    def _card(self, method, arguments):
        result = super()._card(method, arguments)
        if method == "debug":
            self._log(Action.SEND, "", "debug")
        return result

    def _run(self, frame):
        function = frame.routine.scope.function
        name = frame.routine.peer.name, event_name(function.name, function.role)
        is_named = function.role is not Role.PRIVATE
        if is_named:
            self._log(Action.CALL if self.trace else Action.RECEIVE, *name)
        result = yield from super()._run(frame)
        if is_named:
            self._log(Action.RETURN, *name, result if isinstance(result, int) else None)
        return result


def assert_is_path(model, trace):
    states, known = frozenset([INITIAL]), {}
    for count, event in enumerate(trace):
        if (states, event) not in known:
            edges = (edge for state in states for edge in model.edges[state])
            known[states, event] = _closure(model, {e.end for e in edges if _fits(e.event, event)})
        states = known[states, event]
        before = ", ".join(map(str, trace[max(0, count - 5) : count])) if not states else ""
        assert states, f"the model has no `{event}` after {before}"
    assert FINAL in states


def _fits(modelled, real):
    if modelled is None or _subject(modelled) != _subject(real):
        return False
    return modelled.result is None or (modelled.result == real.result) == modelled.is_result


def _subject(event):
    return event.action, event.extension, event.name


def _closure(model, states):
    waiting = list(states)
    for state in waiting:
        silent = {edge.end for edge in model.edges[state] if edge.event is None} - states
        states |= silent
        waiting += silent
    return frozenset(states)
