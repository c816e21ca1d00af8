"""The built-in components, each the factory of the bindings to its own methods."""

from camille.components.calls import CardComponent, CodeComponent, StickyComponent
from camille.components.component import BindingFactory
from camille.components.integers import IntegerComponent
from camille.components.references import ReferenceComponent
from facade.scope import Component

FACTORIES: dict[Component, BindingFactory] = {
    Component.INTEGER: IntegerComponent(),
    Component.REFERENCE: ReferenceComponent(),
    Component.CODE: CodeComponent(),
    Component.STICKY: StickyComponent(),
    Component.CARD: CardComponent(),
}
