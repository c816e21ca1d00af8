"""Makes a generated program smaller for as long as it fails in the same way."""

import re


def shrink(source, still_fails):
    while True:
        before = source
        for candidates in (_without_lines, _with_simpler_expressions):
            source = _greedily(source, candidates, still_fails)
        if source == before:
            return source


def _greedily(source, candidates, still_fails):
    """After a success it goes on from the same place, since those before it have failed."""
    position = 0
    while position < len(smaller := candidates(source)):
        if still_fails(smaller[position]):
            source = smaller[position]
        else:
            position += 1
    return source


def _pairs(items, opens, closes):
    """The positions of each opening and its closing, in the order of the openings."""
    waiting, found = [], []
    for position, item in enumerate(items):
        if closes(item) and waiting:
            found.append((waiting.pop(), position))
        if opens(item):
            waiting.append(position)
    return sorted(found)


def _without_lines(source):
    """Without a block, its braces alone, or a line. Uses go before their declarations."""
    lines = source.splitlines(keepends=True)
    blocks = _pairs(lines, lambda line: line.endswith("{\n"), lambda line: line.lstrip()[:1] == "}")
    ends, candidates = dict(blocks), []
    for start in reversed(range(len(lines))):
        if start in ends:
            end = ends[start]
            inside = [line.removeprefix("    ") for line in lines[start + 1 : end]]
            candidates += [[*lines[:start], *kept, *lines[end + 1 :]] for kept in ([], inside)]
        elif start not in ends.values() and lines[start].strip() != "return digest;":
            candidates.append(lines[:start] + lines[start + 1 :])
    return ["".join(candidate) for candidate in candidates]


def _with_simpler_expressions(source):
    """With a number or an operand in the place of an operation, or a shorter list of values."""
    candidates = []
    for start, end in _pairs(source, "(".__eq__, ")".__eq__):
        inside = source[start + 1 : end]
        if re.search(r"(\w|if |while |for |switch )$", source[max(start - 8, 0) : start]):
            continue
        if len(parts := _split_at_spaces(inside)) >= 3:
            simpler = ["1", *parts[::2]]
            candidates += [source[:start] + part + source[end + 1 :] for part in simpler]
    for values in re.finditer(r"(?<=\d\] = \{)([^,{}]+,[^,{}]+),[^{}]+", source):
        candidates.append(source[: values.start()] + values[1] + source[values.end() :])
    return candidates


def _split_at_spaces(text):
    parts, depth = [""], 0
    for character in text:
        depth += (character in "([") - (character in ")]")
        if character == " " and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return parts
