"""What the policies allow a caller, and how they have it bound."""

from collections.abc import Iterator
from dataclasses import dataclass

from facade.core.model import Role
from facade.core.policy import FREE, Binding, Rule
from facade.linking.peers import Member, Peer, Peers


@dataclass(frozen=True)
class Grant:
    binding: Binding
    guards: tuple[Member, ...] = ()  # each is asked before the call, and must agree
    refuser: str = ""

    @property
    def is_refused(self) -> bool:
        return self.binding is Binding.REFUSED

    @property
    def is_free(self) -> bool:
        return not self.is_refused and not self.guards


def grant_function(peers: Peers, caller: Peer, function: Member) -> Grant:
    owner = peers[function.extension]
    if owner.name == caller.name:
        return Grant(Binding.STATIC)
    if peers.function(function).role is not Role.PUBLIC:
        return Grant(Binding.REFUSED, refuser=owner.name)
    rules = owner.rules.get(function.name)
    return _decide(owner, rules, caller) if rules else Grant(Binding.STATIC)


def grant_method(peers: Peers, caller: Peer, class_: Member, selector: str) -> Grant:
    """The nearest class with rules for the method picks the binding.

    Yet a subclass cannot give away what is not its own: each extension from there up to the one
    that has the method's code must allow the caller too.
    """
    if class_.extension != caller.name and not peers.class_(class_).is_public:
        return Grant(Binding.REFUSED, refuser=class_.extension)
    policies = _policies(peers, class_, selector)
    grants = {owner.name: _decide(owner, rules, caller) for owner, rules in policies}
    binding = next((grant.binding for grant in grants.values()), Binding.VIRTUAL)
    code = peers.methods(class_).get(selector)
    if code and code.extension == caller.name:
        return Grant(Binding.VIRTUAL if binding is Binding.REFUSED else binding)
    if refusal := next((grant for grant in grants.values() if grant.is_refused), None):
        return refusal
    if binding is Binding.INLINE and code:
        is_withheld = grants.get(code.extension, Grant(binding)).binding is not Binding.INLINE
        binding = Binding.STATIC if is_withheld else binding
    return Grant(binding, tuple(guard for grant in grants.values() for guard in grant.guards))


def final_in(peers: Peers, class_: Member, selector: str) -> Member | None:
    """The class, from this one up, at which some caller may have been bound without a lookup."""
    for ancestor in peers.lineage(class_):
        _, rules = next(_policies(peers, ancestor, selector), (None, []))
        is_direct = any(rule.binding in (Binding.STATIC, Binding.INLINE) for rule in rules)
        if is_direct and selector in peers.methods(ancestor):
            return ancestor
    return None


def guards_of(peers: Peers, class_: Member, selector: str) -> Iterator[Member]:
    """Those that any caller of the method may have to ask."""
    for owner, rules in _policies(peers, class_, selector):
        yield from (Member(owner.name, rule.guard) for rule in rules if rule.guard is not None)


def inlined_functions(peers: Peers, owner: Peer) -> list[str]:
    """Those that some caller may get inline. One with local objects needs a frame of its own."""
    found = {rule.subject for rule in owner.module.rules if rule.binding is Binding.INLINE}
    for item in owner.module.classes:
        class_ = owner.member(item.name)
        for selector, code in peers.methods(class_).items():
            rules = (rule for _, rules in _policies(peers, class_, selector) for rule in rules)
            if code.extension == owner.name and any(r.binding is Binding.INLINE for r in rules):
                found.add(code.name)
    return [f.name for f in owner.module.functions if f.name in found and f.code and not f.objects]


def gains_by_widening(peers: Peers, caller: Peer, narrow: Member, wide: Member) -> Iterator[str]:
    """The methods that would lose a refusal or a guard which the caller meets.

    It is no matter whether the caller itself would gain, since it can hand the instance on.
    """
    if not peers.class_(wide).is_public:
        return
    is_shut = narrow.extension != caller.name and not peers.class_(narrow).is_public
    for selector in [*peers.methods(wide), *[FREE] * peers.class_(wide).is_counted]:
        kept = [_terms(owner, rules) for owner, rules in _policies(peers, wide, selector)]
        lost = (
            _decide(owner, rules, caller)
            for owner, rules in _policies(peers, narrow, selector)
            if _terms(owner, rules) not in kept
        )
        is_free = grant_method(peers, caller, narrow, selector).is_free
        if is_shut or not (is_free or all(grant.is_free for grant in lost)):
            yield selector


def _terms(owner: Peer, rules: list[Rule]) -> list[object]:
    """Whom they refuse and whom they guard, however they bind the rest."""
    return [(owner.name, r.identity, r.right, r.binding is Binding.REFUSED, r.guard) for r in rules]


def _policies(peers: Peers, class_: Member, selector: str) -> Iterator[tuple[Peer, list[Rule]]]:
    """The extensions that have a say, the nearest first, each with its nearest rules.

    The last is the one that has the method's code or, if that has no rules, the one that it
    inherits them from.
    """
    code = peers.methods(class_).get(selector)
    spoken: set[str] = set()
    has_passed_code = False
    for ancestor in peers.lineage(class_):
        owner = peers[ancestor.extension]
        has_passed_code |= code is not None and code.extension == owner.name
        rules = owner.rules.get(f"{ancestor.name}.{selector}") or owner.rules.get(ancestor.name)
        if rules and owner.name not in spoken:
            spoken.add(owner.name)
            yield owner, rules
            if has_passed_code:
                return


def _decide(owner: Peer, rules: list[Rule], caller: Peer) -> Grant:
    """An extension is never refused, or asked questions, by itself."""
    rule = next((rule for rule in rules if caller.standing.fits(rule)), None)
    binding = rule.binding if rule else Binding.REFUSED
    if owner.name == caller.name:
        return Grant(Binding.VIRTUAL if binding is Binding.REFUSED else binding)
    if rule is None or binding is Binding.REFUSED:
        return Grant(Binding.REFUSED, refuser=owner.name)
    return Grant(binding, () if rule.guard is None else (Member(owner.name, rule.guard),))
