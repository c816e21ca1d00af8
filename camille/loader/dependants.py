"""Whether the code that links an extension stays right when that is replaced."""

from collections.abc import Iterator

from camille.linker.symbols import split_foreign
from camille.loader.ensemble import Ensemble
from camille.loader.succession import have_same_fields
from facade.core.errors import RefusedError
from facade.core.types import Kind
from facade.linking.checks import check_links


def check_dependants(name: str, old: Ensemble, new: Ensemble) -> None:
    """It names each one that would break, but for those that link one which would."""
    broken: dict[str, str] = {}
    for dependant in old.dependants_of(name):
        links_a_broken_one = not broken.keys().isdisjoint(old.peers.used_by(dependant))
        if not links_a_broken_one and (cause := _first_fault(dependant, old, new)):
            broken[dependant] = cause
    if broken:
        causes = (f"replacing {name} would break {other}: {why}" for other, why in broken.items())
        raise RefusedError("\n".join(causes))


def _first_fault(dependant: str, old: Ensemble, new: Ensemble) -> str | None:
    try:
        return next(_faults(dependant, old, new), None)
    except RefusedError as error:
        return f"{error.cause}\n    {error.quotation}" if error.quotation else error.cause


def _faults(dependant: str, old: Ensemble, new: Ensemble) -> Iterator[str]:
    """Each test may rely on those before it."""
    peer, linkage = new[dependant].peer, new[dependant].linkage
    assert linkage is not None
    check_links(peer, new.peers)
    for assumption in linkage.assumptions:
        if cause := assumption.broken_by(old.peers, new.peers):
            yield cause
    linked = new.peers.used_by(dependant)
    for extension, symbol in filter(None, map(split_foreign, linkage.relocations.counts)):
        if extension not in linked or symbol not in new[extension].places:
            yield f"its code names {extension}.{symbol}, which it could no longer reach"
    for item in peer.module.instances:
        class_ = peer.member(item.of)
        if item.kind is Kind.PERSISTENT and not have_same_fields(class_, old.peers, new.peers):
            yield f"its instances {item.name} hold the old fields of {class_}"
