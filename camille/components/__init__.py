"""The built-in components, each the factory of the bindings to its own methods."""

from collections.abc import Mapping

from camille.components.calls import CardComponent, CodeComponent, StickyComponent
from camille.components.component import BindingFactory
from camille.components.composite import MulAddComponent
from camille.components.instances import CountedComponent, InstanceComponent, InstancesComponent
from camille.components.pages import PagedComponent
from facade.core.model import Invoke, Symbol
from facade.core.scope import Component, Scope
from facade.core.types import InstanceType

_FACTORIES: dict[Component, BindingFactory] = {
    Component.INTEGER: MulAddComponent(),
    Component.REFERENCE: PagedComponent(),
    Component.CODE: CodeComponent(),
    Component.STICKY: StickyComponent(),
    Component.CARD: CardComponent(),
    Component.INSTANCE: InstanceComponent(),
    Component.INSTANCES: InstancesComponent(),
}
_COUNTED = CountedComponent()


def factory_for(
    invoke: Invoke, scope: Scope, system: Mapping[str, BindingFactory]
) -> BindingFactory:
    """The receiver's. But storing an instance copies it, so its class has the say."""
    subject = invoke.arguments[-1] if invoke.method == "store" else invoke.receiver
    if isinstance(type := scope.type_of(subject), InstanceType):
        return _COUNTED if scope.symbols.is_counted(type) else _FACTORIES[Component.INSTANCE]
    if invoke.method == "call" and isinstance(subject, Symbol):
        origin = scope.symbols.origins.get(subject.name, "")
        return system.get(origin) or _FACTORIES[Component.CODE]
    return _FACTORIES[scope.component_of(invoke.receiver)]
