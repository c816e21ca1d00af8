"""Tells printf's formatter which conversions a module can ask of it, so that it keeps no others."""

import re
from dataclasses import replace

from facade.core.model import Module, Variable
from facade.core.types import Int, Kind
from facade.tools.points_to import Origin, PointsTo

_FORMATTER, _USED = "__camille_format", "__camille_conversions"
# In the order of their bits in libc/stdio.c. Each is sought in all that follows a %.
_FEATURES = (
    *(rb"-|^[^.]*\*", rb"^[-+ #]*0", rb"#|p$", rb"[+ ]", rb"^[^.]*[1-9*]", rb"\.", rb"\*"),
    *(rb"[hljzt]", rb"l|j", rb"ll|j", rb"c$", rb"[sS]$", rb"p$", rb"[di]$", rb"o$", rb"[xXp]$"),
)
_CONVERSION = re.compile(rb"%(?=([-+ #.*0-9hljzt]*.))", re.DOTALL)


def with_used_conversions(module: Module) -> Module:
    """It stays as it is unless every format is a constant."""
    formatter = next((f for f in module.functions if f.name.startswith(_FORMATTER)), None)
    if formatter is None:
        return module
    objects = {item.name: item for item in module.objects}
    targets = PointsTo(module).targets(formatter.name, Variable(formatter.parameters[0].name))
    formats = [objects[item.name] for item in targets if item.origin is Origin.STATIC]
    if len(formats) < len(targets) or any(item.kind is not Kind.CONSTANT for item in formats):
        return module
    found = {text for item in formats for text in _CONVERSION.findall(item.data)}
    is_used = (any(re.search(feature, text) for text in found) for feature in _FEATURES)
    data = sum(bit << index for index, bit in enumerate(is_used)).to_bytes(Int.U16.size, "little")
    told = (replace(o, data=data) if o.name.startswith(_USED) else o for o in module.objects)
    return replace(module, objects=tuple(told))
