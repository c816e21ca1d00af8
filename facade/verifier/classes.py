"""The rules for classes, methods, the policy, and what a module assumes of other extensions.

Whether those assumptions hold, and what the others allow, is found when the module is linked.
"""

import itertools
from collections import Counter

from facade.core import limits
from facade.core.errors import require, require_at_most
from facade.core.model import Class, Function, Module, Role
from facade.core.policy import FREE, IDENTITY_SIZE, NEW, SIGNATURE_SIZE, Binding, Rule
from facade.core.scope import Symbols
from facade.core.types import BYTES, Access, InstanceType, Int, Kind, RefType, Type
from facade.verifier.typing_rules import check_source_type, check_type


def check_module_name(name: str) -> None:
    is_plain = name.isprintable() and 0 < len(name) <= limits.MAX_NAME_LENGTH
    require(is_plain, None, f"{name!r} cannot name a module")


def check_uses(module: Module) -> None:
    require_at_most(len(module.uses), limits.MAX_USES, "extensions used", None)
    names = [module.name]
    for use in module.uses:
        check_module_name(use.extension)
        require(use.extension not in names, None, f"{use.extension} is this module, or used twice")
        names.append(use.extension)
        _check_identity(use.identity)
        for item in use.classes:
            bare = Class(item.name, item.parent, item.source, is_counted=item.is_counted)
            require(item == bare, item.source, f"{item.name} is described by its own extension")
        for function in use.functions:
            is_bare = function == function.bare()
            cause = f"{function.name} must be the bare signature of a public function or a method"
            require(function.role.is_bindable and is_bare, function.source, cause)


def check_classes(symbols: Symbols) -> None:
    require_at_most(len(symbols.classes), limits.MAX_CLASSES, "classes", None)
    for item in symbols.classes.values():
        require("." not in item.name, item.source, f"the class {item.name} cannot have a dot")
        if item.parent is not None:
            check_type(InstanceType(item.parent), symbols, item.source)
    for item in symbols.classes.values():
        line = list(itertools.islice(symbols.ancestry(item.name), limits.MAX_CLASS_DEPTH + 1))
        require_at_most(len(line), limits.MAX_CLASS_DEPTH, "levels of classes", item.source)
        if item.parent is not None:
            _check_parent(item, line[1], symbols)
        check_source_type(item.source_type, item.source)
        check_type(RefType(item.layout), symbols, item.source)
        is_record = item.layout == BYTES or item.size == symbols.layouts[item.layout].size
        fits = 0 <= item.size <= limits.MAX_OBJECT_SIZE and is_record
        require(fits, item.source, f"the fields of {item.name} cannot have {item.size} bytes")
        cause = f"the instances of {item.name} lie in RAM or persistent memory"
        require(item.kinds and item.kinds in Kind.WRITABLE, item.source, cause)


def _check_parent(item: Class, parent: Class, symbols: Symbols) -> None:
    cause = f"{item.name} must be counted just if {parent.name} is"
    require(item.is_counted == parent.is_counted, item.source, cause)
    cause = f"{item.name} allows a memory that {parent.name} does not"
    require(item.kinds in parent.kinds, item.source, cause)
    cause = f"{item.name} is another extension's, so it cannot extend {parent.name}"
    require(item.name not in symbols.origins or parent.name in symbols.origins, item.source, cause)


def check_members(module: Module, symbols: Symbols) -> None:
    methods = [item for item in symbols.functions.values() if item.role is Role.METHOD]
    for method in methods:
        _check_method(method, symbols)
    for method in methods:
        _check_override(method, symbols)
    require_at_most(len(module.rules), limits.MAX_RULES, "rules", None)
    for rule in module.rules:
        _check_rule(rule, symbols)
    for subject, count in Counter(rule.subject for rule in module.rules).items():
        require_at_most(count, limits.MAX_RULES_OF_A_SUBJECT, f"rules for {subject}", None)
    require_at_most(len(module.credentials), limits.MAX_CREDENTIALS, "credentials", None)
    for item in module.credentials:
        sizes = len(item.issuer), len(item.holder), len(item.signature)
        is_whole = sizes == (IDENTITY_SIZE, IDENTITY_SIZE, SIGNATURE_SIZE)
        require(is_whole, None, "a credential has keys of 32 bytes and a signature of 64")
        _check_right(item.right)


def _check_method(method: Function, symbols: Symbols) -> None:
    owner, _, selector = method.name.partition(".")
    is_named = owner in symbols.classes and selector.isidentifier() and selector not in (NEW, FREE)
    require(is_named, method.source, f"{method.name} is no name of the form Class.method")
    cause = f"{method.name} must be declared by the extension that has {owner}"
    require(symbols.origins.get(owner) == symbols.origins.get(method.name), method.source, cause)
    cause = f"the first parameter of {method.name} must be an {InstanceType(owner)}"
    require(method.type.parameters[:1] == (InstanceType(owner),), method.source, cause)


def _check_override(method: Function, symbols: Symbols) -> None:
    owner, _, selector = method.name.partition(".")
    if old := symbols.method(symbols.classes[owner].parent, selector):
        is_same = (old.demands[1:], old.result) == (method.demands[1:], method.result)
        is_same &= method.does in old.does
        cause = f"{method.name}{method.signature} does not match"
        require(is_same, method.source, f"{cause} {old.name}{old.signature}")


def _check_identity(identity: bytes) -> None:
    cause = f"an identity has {IDENTITY_SIZE} bytes, not {len(identity)}"
    require(len(identity) in (0, IDENTITY_SIZE), None, cause)


def _check_right(right: str) -> None:
    is_plain = right.isprintable() and len(right) <= limits.MAX_NAME_LENGTH
    require(is_plain, None, f"{right[: limits.MAX_NAME_LENGTH]!r} cannot name a right")


def _check_rule(rule: Rule, symbols: Symbols) -> None:
    _check_identity(rule.identity)
    _check_right(rule.right)
    require(rule.identity or not rule.right, rule.source, "a right needs the key of its issuer")
    offered = _arguments_of(rule, symbols)
    if rule.guard is None:
        return
    guard = symbols.functions.get(rule.guard)
    is_own = guard and guard.role is not Role.METHOD and guard.name not in symbols.origins
    require(is_own, rule.source, f"the guard {rule.guard} is no function of this module")
    assert guard is not None
    wanted = guard.demands
    fits = len(wanted) <= len(offered) and all(
        type == given and access <= held
        for (type, access), (given, held) in zip(wanted, offered, strict=False)
    )
    cause = f"the guard {guard.name} must take the first arguments of {rule.subject}, or none,"
    require(fits and isinstance(guard.result, Int), rule.source, f"{cause} and give an integer")
    subject = symbols.functions.get(rule.subject)
    cause = f"the guard {guard.name} may do more than the type of {rule.subject} allows"
    require(subject is None or guard.does in subject.does, rule.source, cause)


def _arguments_of(rule: Rule, symbols: Symbols) -> list[tuple[Type, Access]]:
    """Those that every binding of the rule's subject passes."""
    name, dot, selector = rule.subject.partition(".")
    unknown = f"{rule.subject} is no public function, class or method of this module"
    require(name not in symbols.origins, rule.source, unknown)
    if name not in symbols.classes:
        function = symbols.functions.get(rule.subject)
        is_own = function and function.role is Role.PUBLIC and not dot
        require(is_own, rule.source, unknown)
        assert function is not None
        cause = f"{name} is no method, so it cannot be bound virtually"
        require(rule.binding is not Binding.VIRTUAL, rule.source, cause)
        return function.demands
    method = symbols.method(name, selector)
    require(method or not dot or selector in (NEW, FREE), rule.source, unknown)
    cause = "instances are declared at load time, so no guard can be asked"
    require(selector != NEW or rule.guard is None, rule.source, cause)
    return [(InstanceType(name), Access.READS), *(method.demands[1:] if method else [])]
