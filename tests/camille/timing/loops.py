"""Random nests of loops with little else in them, so that one lap too few shows in the cycles.

python -m tests.camille.timing.loops 0 2000
"""

import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

import camille
from camille.generator.extension import bind_module
from camille.timing.commands import command_bounds
from tests.differential.guarded import require_within

_TYPES = ["uint8_t", "uint8_t", "int8_t", "uint16_t", "int16_t", "uint32_t"]
_ARGUMENTS = [(0, 0), (1, 255), (255, 1), (0xFFFF, 0xFFFF), (0x8000, 0x7F), (0x7FFF, 0x80), (23, 5)]
_LONGEST_RUN = 3_000_000


def _value(rng, names):
    name = rng.choice(names)
    number = rng.choice([0, 1, 2, 3, 7, 12, 20, 127, 128, 255])
    forms = [number, number, f"({name} & {rng.choice([3, 7, 15])})", f"table[{name} & 3]"]
    return rng.choice([*forms, name, name, f"({name} + 1)", f"(9 - {name})"])


def _step(rng, name):
    small = rng.choice([1, 1, 2, 3, 5])
    up = [f"{name}++", f"{name} += {small}", f"{name} += 1 + (b & 1)", f"{name} = 2 * {name} + 1"]
    down = [f"{name}--", f"{name} -= {small}", f"{name} >>= {small}", f"{name} /= 10"]
    return rng.choice([(s, ["<", "<=", "!="]) for s in [*up, f"{name} <<= 1"]] + [
        (s, [">", ">=", "!="]) for s in down
    ])  # fmt: skip


def _loop(rng, names, depth):
    name = f"i{len(names)}"
    step, operators = _step(rng, name)
    test = f"{name} {rng.choice(operators)} {_value(rng, names) if rng.random() < 0.7 else 0}"
    extras = [
        f"if (b & 2) {rng.choice([*names[2:], name])}{rng.choice(['++', '--'])};",
        f"if ({name} == {_value(rng, names)}) {rng.choice(['break', 'continue'])};",
        f"memset(bytes, {name}, {name} & 15);",
    ]
    parts = [f"bytes[{name} & 15] += 3;", *(extra for extra in extras if rng.random() < 0.15)]
    parts += [_loop(rng, [*names, name], depth - 1)] if depth and rng.random() < 0.7 else []
    rng.shuffle(parts)
    start, body = f"{rng.choice(_TYPES)} {name} = {_value(rng, names)}", "\n".join(parts)
    if rng.random() < 0.15:
        return f"for ({start}; {name}{rng.choice(['--', '-- > 0', '++ < 9'])};) {{\n{body}\n}}"
    if rng.random() < 0.25 and "continue" not in body:
        return f"{{ {start}; do {{\n{body}\n{step}; }} while ({test}); }}"
    return f"for ({start}; {test}; {step}) {{\n{body}\n}}"


def generate(seed):
    rng = random.Random(seed)
    table = ", ".join(str(rng.randrange(20)) for _ in range(4))
    return f"""#include <stdint.h>
#include <string.h>
static const uint8_t table[4] = {{{table}}};
static uint8_t bytes[16];
uint8_t run(uint16_t a, uint16_t b) {{
{_loop(rng, ["a", "b"], rng.randrange(3))}
return bytes[a & 15];
}}
"""


def try_seed(seed):
    """Tells how the bound compares with the longest run, once no run has been above it."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "loops.c")
        path.write_text(generate(seed))
        module = camille.build(path, optimised=seed % 3 > 0)
    extension = bind_module(module, bytecode=seed % 4 == 0)
    bound = command_bounds(extension, {})["run"]
    if not isinstance(bound, int) or bound > _LONGEST_RUN:
        return "not run"
    card = camille.Card.new()
    card.load(extension)
    longest = max(card.call("loops.run", *arguments).cycles for arguments in _ARGUMENTS)
    require_within(bound, longest, f"seed {seed}")
    return "within a tenth" if bound < 1.1 * longest else "above"


if __name__ == "__main__":
    print(Counter(map(try_seed, range(int(sys.argv[1]), int(sys.argv[2])))))
