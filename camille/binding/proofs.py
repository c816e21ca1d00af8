"""The verifier's findings for one load: of the module, and of each body that it may have inline."""

from collections.abc import Iterator

from camille.linker.links import Links
from facade.core.model import Module
from facade.core.scope import Scope
from facade.linking.peers import Member
from facade.verifier import verify_bodies
from facade.verifier.findings import VerifiedFunction
from facade.verifier.flow import check_flow


class Proofs:
    def __init__(self, module: Module) -> None:
        """Refuses a valid module whose code does not verify."""
        self.verified = verify_bodies(module)
        own = self.verified.functions.items()
        self._bodies = {Member(module.name, name): function for name, function in own}

    @staticmethod
    def of(links: Links) -> "Proofs":
        assert isinstance(links.proof, Proofs)
        return links.proof

    def body(self, function: Member) -> VerifiedFunction:
        return self._bodies[function]

    def reached(self, function: Member, scope: Scope) -> Iterator[int]:
        """Another extension's body comes without findings, so its proof is checked again."""
        if function not in self._bodies:
            self._bodies[function] = check_flow(scope)
        live = {id(site.statement) for site in self._bodies[function].sites}
        return (at for at, statement in enumerate(scope.function.code) if id(statement) in live)
