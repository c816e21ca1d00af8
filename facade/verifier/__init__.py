"""The verifier: one pass over the declarations, and over the code of each function one for its
proof and one for its certificate."""

from facade.core.model import Module
from facade.core.scope import Symbols
from facade.verifier.declarations import check_module
from facade.verifier.effects.conduct import all_deeds, conduct_of
from facade.verifier.effects.limits import check_limits
from facade.verifier.findings import VerifiedModule
from facade.verifier.flow import check_flow


def verify(module: Module) -> VerifiedModule:
    """Raises RefusedError, or gives what a back end may rely on."""
    check_module(module)
    symbols = Symbols(module)
    functions = {
        function.name: check_flow(symbols.scope(function)) for function in module.functions
    }
    deeds = all_deeds(module, functions)
    conduct = conduct_of(module, functions, deeds)
    check_limits(functions, deeds, conduct)
    return VerifiedModule(module, symbols, functions, conduct)
