from camille import components
from facade.operations import TABLE


def test_each_operation_has_a_binding():
    factories = {row: components._FACTORIES[row.receiver] for row in TABLE}
    counted = components._COUNTED._binders
    unbound = [row for row, factory in factories.items() if row.name not in factory._binders]
    assert [row.name for row in unbound if not (row.name == "free" and row.name in counted)] == []
