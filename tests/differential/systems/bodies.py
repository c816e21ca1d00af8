"""Random code for a planned function. All that it learns is stirred into `n`, its result."""

import contextlib
import itertools

from facade.linking.grants import gains_by_widening, grant_function, grant_method
from tests.differential.systems.plan import (
    CALLBACK,
    CALLBACK_RANK,
    EXPORT_RANK,
    GUARD_RANK,
    SELECTORS,
    SLOTS,
)

_SCRATCH = {"n": "u16", "t": "u16", "c": "u8", "long": "u32", "shelf": "ref[shelf]", "p": "ref"}


class Body:
    """`peers` has the plan's own declarations, so that no call is written that would be refused."""

    def __init__(self, rng, plan, routine, peers):
        self.rng, self.plan, self.routine, self.peers = rng, plan, routine, peers
        self.peer = peers[plan.name]
        self.classes = {item.type: item for item in plan.known_classes}
        self.variables = dict(_SCRATCH)
        self.values = {f"a{at}": type for at, type in enumerate(routine.parameters)}
        self.numbers = itertools.count()
        self.has_local = rng.random() < 0.25
        self.code = []

    def lines(self, is_bytecode):
        routine = self.routine
        self.emit(f"n <- #{self.rng.randrange(1, 60_000)}")
        for name, type in self.values.items():
            if type in ("u16", "u32"):
                self.emit(f"t <- {name}", "n <- n muladd #31 t")
        self.block(self.rng.randint(*(4, 6) if routine.rank == EXPORT_RANK else (1, 2)))
        if routine.rank == GUARD_RANK:
            self.emit("n <- n % #11")
        result = "n" if routine.result == "u16" else self.value(routine.result)
        return [
            routine.heading() + " bytecode" * is_bytecode,
            *(f"    var {name}: {type}" for name, type in self.variables.items()),
            *["    local @own 32 [shelf]"] * self.has_local,
            *self.code,
            f"    return {result}",
        ]

    def emit(self, *lines):
        self.code += [f"    {line}" for line in lines]

    def fresh(self, type):
        name = f"v{next(self.numbers)}"
        self.variables[name] = type
        return name

    def stir(self, name):
        self.emit(*[f"t <- {name}"] * (name != "t"), "n <- n muladd #31 t")

    @contextlib.contextmanager
    def unless(self, test):
        label, before = f"past{next(self.numbers)}", dict(self.values)
        self.emit(f"c <- {test}", f"jumpif c {label}")
        yield
        self.code.append(f"{label}:")
        self.values = before

    def unless_null(self, name):
        """But now and then the code goes on, to a trap."""
        is_careful = self.rng.random() < 0.97
        return self.unless(f"{name} == null") if is_careful else contextlib.nullcontext()

    def block(self, count):
        calls = [self.call_method] * 5 + [self.call_function] * 3 + [self.call_back, self.borrow]
        plain = [self.store] * 4 + [self.free, self.compare, self.touch_fields] * 2
        plain += [self.touch_static, self.touch_pages, self.touch_argument]
        choices = plain + calls * 2 * (self.routine.rank > 1)
        choices += [self.loop, self.maybe, self.may_trap] * (count > 2)
        for _ in range(count):
            self.rng.choice(choices)()
        owner, _, selector = self.routine.name.partition(".")
        if selector and self.rng.random() < 0.6:
            self.touch_fields("a0")
        parent = self.classes[f"instance[{owner}]"].parent if selector else None
        if parent and self.may_call(parent, selector) and self.rng.random() < 0.5:
            self.invoke(f"a0 super.{selector}", *SELECTORS[selector][1:])

    def maybe(self):
        self.emit("t <- n % #3")
        with self.unless("t == #0"):
            self.block(2)

    def loop(self):
        turn, label = self.fresh("u8"), f"again{next(self.numbers)}"
        self.emit(f"{turn} <- #0")
        self.code.append(f"{label}:")
        self.block(2)
        self.emit(f"{turn} <- {turn} + #1", f"c <- {turn} < #2", f"jumpif c {label}")

    def may_trap(self):
        self.emit("t <- n % #7", "t <- n / t")

    def may_call(self, class_, selector):
        member = self.peer.member(class_.name)
        return not grant_method(self.peers, self.peer, member, selector).is_refused

    def fits(self, type, wanted):
        if type == wanted or not {type, wanted} <= set(self.classes):
            return type == wanted
        narrow, wide = self.classes[type], self.classes[wanted]
        members = (self.peer.member(item.name) for item in (narrow, wide))
        return wide in narrow.lineage and not any(
            gains_by_widening(self.peers, self.peer, *members)
        )

    def value(self, wanted):
        """A variable of the type, which may be one that is there already."""
        if wanted == "u16":
            return "n"
        if wanted == "u32":
            self.emit("long <- n", "long <- long * #65599")
            return "long"
        if wanted == "ref writes":
            return "@word"
        known = [name for name, type in self.values.items() if self.fits(type, wanted)]
        made = [item for item in self.plan.declarations if self.fits(item.of.type, wanted)]
        luck, result = self.rng.random(), self.fresh(wanted)
        if known and luck < 0.45:
            self.emit(f"{result} <- {self.rng.choice(known)}")
        elif made and (luck < 0.8 or wanted not in SLOTS):
            self.emit(f"{result} <- {self.make(self.rng.choice(made))}")
        elif wanted == CALLBACK and luck < 0.6:
            self.emit(f"{result} <- @back")
        elif wanted in SLOTS:
            self.emit(f"{result} <- {self.shelf()} load #{SLOTS[wanted]}")
        else:
            self.emit(f"{result} <- null")
        self.values[result] = wanted
        return result

    def make(self, declaration):
        name = self.fresh(declaration.of.type)
        if declaration.of.is_counted:
            self.emit(f"{name} <- @{declaration.name} new", f"c <- {name} == null")
            self.stir("c")
        else:
            self.emit(f"t <- n % #{declaration.count}", f"{name} <- @{declaration.name} pick t")
        self.values[name] = declaration.of.type
        return name

    def instance(self, is_wanted=lambda class_: True):
        types = [*self.values.values(), *(item.of.type for item in self.plan.declarations), *SLOTS]
        types = [type for type in types if type in self.classes and is_wanted(self.classes[type])]
        return self.value(self.rng.choice(types)) if types else None

    def shelf(self):
        """An instance in RAM traps if it is put on the lasting one."""
        lasting = ["lasting"] * (1 if "ram" in self.plan.kinds else 10)
        name = self.rng.choice([*lasting, *["passing"] * 8, *["own"] * 8 * self.has_local])
        if self.rng.random() < 0.6:
            return f"@{name}"
        index = self.fresh("i16")
        self.emit("t <- n & #1", f"{index} <- t", f"shelf <- @{name} step {index}")
        return "shelf"

    def store(self):
        type = self.rng.choice([*SLOTS, "instance[C]", "instance[C]"])
        value = self.value(type) if self.rng.random() < 0.8 else f"null:{type}"
        self.emit(f"{self.shelf()} store #{SLOTS[type]} {value}")

    def free(self):
        name = self.instance(lambda class_: class_.is_counted and self.may_call(class_, "free"))
        if name:
            with self.unless_null(name):
                self.emit(f"{name} <- {name} free", f"c <- {name} == null")
                self.stir("c")

    def compare(self):
        name = self.instance()
        self.emit(f"c <- {name} != {self.value(self.values[name])}")
        self.stir("c")

    def touch_fields(self, name=None, meanwhile=lambda fields: None):
        def has_fields(class_):
            return class_ in self.plan.classes and class_.size

        name = name or self.instance(has_fields)
        class_ = name and self.classes[self.values[name]]
        if not has_fields(class_):
            return
        fields = self.fresh("ref[linked]" if class_.size == 8 else "ref")
        with self.unless_null(name):
            self.emit(f"{fields} <- {name} fields")
            meanwhile(fields)
            self.update(fields)
            if class_.size == 8 and self.rng.random() < 0.6:
                new, old = self.value("instance[C]"), self.fresh("instance[C]")
                self.emit(f"{old} <- {fields} load #2", f"{fields} store #2 {new}")
                self.emit(f"c <- {old} == null")
                self.stir("c")

    def borrow(self):
        self.touch_fields(meanwhile=self.lend)

    def lend(self, fields):
        lent = self.fresh("ref")
        self.emit(f"{lent} <- {fields} slice #0 #2")
        self.call_method(lent)

    def update(self, reference):
        self.emit(f"t <- {reference} load #0", "n <- n muladd #31 t", f"{reference} store #0 n")

    def touch_static(self):
        self.update("@word")

    def touch_argument(self):
        for name in (name for name, type in self.values.items() if type == "ref writes"):
            self.update(name)

    def touch_pages(self):
        self.emit("t <- n & #1")
        if self.rng.random() < 0.3:
            self.emit("@store release t #1", "t <- @store taken #0 #2")
            self.stir("t")
        else:
            self.emit("c <- @store take t #1", "t <- t * #300", "p <- @store + t")
            self.update("p")

    def invoke(self, callee, parameters, result, lent=None):
        arguments = [lent if lent and t == "ref writes" else self.value(t) for t in parameters]
        target = "t" if result == "u16" else self.fresh(result)
        self.emit(" ".join([target, "<-", callee, *arguments]))
        if result == "u16":
            self.stir("t")
        else:
            self.values[target] = result
            self.compare() if self.rng.random() < 0.5 else self.store()

    def call_method(self, lent=None):
        below = [name for name, item in SELECTORS.items() if item.rank < self.routine.rank]
        selector = below[-1] if lent else self.rng.choice(below)
        if name := self.instance(lambda class_: self.may_call(class_, selector)):
            with self.unless_null(name):
                self.invoke(f"{name} .{selector}", *SELECTORS[selector][1:], lent)

    def call_function(self):
        found = {
            (f"{plan.name}." * (plan is not self.plan) + routine.name): routine
            for plan in (*self.plan.uses, self.plan)
            for routine in plan.routines
            if routine.role == "public" and routine.rank < self.routine.rank
        }
        name = self.rng.choice(list(found))
        if not grant_function(self.peers, self.peer, self.peer.member(name)).is_refused:
            self.invoke(f"@{name} call", found[name].parameters, found[name].result)

    def call_back(self):
        if self.routine.rank > CALLBACK_RANK:
            name = self.value(CALLBACK)
            with self.unless_null(name):
                self.invoke(f"{name} call", ["u16"], "u16")
