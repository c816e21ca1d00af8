"""Components that a system builder adds to the loader. The checker proves what they emit."""

import contextlib
import dataclasses
import functools
import hashlib
from collections.abc import Callable, Iterator, Sequence
from typing import ClassVar

from avr_backend.code_n import CodeN
from avr_backend.values import Byte, Word
from camille.binding.context import BoundCall, CompileContext
from camille.binding.values import Value
from camille.components.component import BindingFactory
from facade import text
from facade.core.errors import RefusedError, Source, require
from facade.core.model import Module, Symbol
from facade.linking.peers import Peer, Standing
from facade.security import verify


@contextlib.contextmanager
def blaming_components(function: str, calls: Sequence[BoundCall]) -> Iterator[None]:
    """What a faulty component has emitted may upset only a later pass over the function."""
    try:
        yield
    except RefusedError:
        raise
    except Exception as error:
        suspects = [call for call in calls if call.factory]
        if not suspects:
            raise
        names = dict.fromkeys(f"{call.callee}, at {call.factory}" for call in suspects)
        cause = f"the code for {function} cannot be made ({error!r}); it has {' and '.join(names)}"
        raise RefusedError(cause, suspects[-1].source) from error


class SystemComponent(BindingFactory):
    """Modules use it by name, as they would an extension. Each of its functions is a method that
    is marked with `binds`, and whose arguments are the operands from 1 on."""

    name: ClassVar[str]
    signatures: ClassVar[str]  # lines of FAÇADE, such as `public @f(x: u8) -> u8`

    @functools.cached_property
    def peer(self) -> Peer:
        declared = text.parse(f'module "-"\nuse "+"\n{self.signatures}\nend', self.name)
        (use,) = verify(declared).module.uses
        identity = hashlib.sha256(f"{self.name}\n{self.signatures}".encode()).digest()
        return Peer(Module(self.name, use.functions), Standing(identity))

    def bind(self, context: CompileContext) -> Value:
        assert isinstance(context.invoke.receiver, Symbol)
        function = context.caller.peer.member(context.invoke.receiver.name)
        binder = getattr(self._binders.get(function.name), "__code__", None)
        factory = Source(binder.co_filename, binder.co_firstlineno) if binder else None
        call = BoundCall("inline", str(function), context.invoke.source, factory=factory)
        context.caller.calls.append(call)
        invoke = dataclasses.replace(context.invoke, method=function.name)
        result = super().bind(dataclasses.replace(context, invoke=invoke))
        type = self.peer.symbols.functions[function.name].result
        size, wanted = len(result.bytes), type.size if type else 0
        cause = f"{function}, at {factory}, gives {size} bytes, where its signature has {wanted}"
        require(size == wanted, invoke.source, cause)
        cause = f"{function}, at {factory}, gives what is no byte: a register or a number"
        require(all(isinstance(byte, Byte) for byte in result.bytes), invoke.source, cause)
        return result

    def natively(
        self, context: CompileContext, body: Callable[[CodeN, list[Word]], Word], *arguments: Word
    ) -> Word:
        """AVR instructions: inline in native code, and as a helper that bytecode calls."""
        if isinstance(context.code, CodeN):
            return body(context.code, list(arguments))
        name = f"{self.name} {body.__name__}"
        return context.code.call_helper_of(CodeN, name, body, *arguments)
