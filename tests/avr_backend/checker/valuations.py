"""Numbers for the checker's unknowns, by which each thing that it believes is true or false."""

import itertools
import math

from avr_backend.checker.arithmetic import word
from avr_backend.checker.forms import Named, Product, Quotient


class Valuation(dict):
    """By atom. Those that are made of others follow from them."""

    def of(self, form):
        return form.constant + sum(factor * self._atom(atom) for atom, factor in form.terms.items())

    def agrees(self, form, number):
        """Unknowns that are new take whichever numbers make it so, if there are any."""
        new = list(dict.fromkeys(self._unknowns(form)))
        choices = [range(atom.low, atom.high + 1) for atom in new]
        if [form] == [atom.form for atom in new]:
            choices = [[number] * (number in choices[0])]
        assert math.prod(map(len, choices)) <= 1 << 16
        facts = [fact for atom in new for fact in atom.bounds.below + atom.bounds.above]
        for numbers in itertools.product(*choices):
            self.update(zip(new, numbers, strict=True))
            if self.of(form) == number:
                return all(self.of(fact) >= 0 for fact in facts)
        return False

    def agrees_on_byte(self, byte, number):
        return self.agrees(byte.form, number) and number & ~byte.mask == 0

    def agrees_on_bytes(self, bytes_, numbers):
        """A new unknown of more than a byte stands for the whole."""
        for atom in set(self._unknowns(word(bytes_))):
            if atom.high > 0xFF:
                assert self.agrees(atom.form, int.from_bytes(numbers, "little"))
        return all(map(self.agrees_on_byte, bytes_, numbers))

    def _atom(self, atom):
        match atom:
            case Quotient():
                number = self.of(atom.dividend) // atom.divisor
            case Product(factors=(a, b)):
                number = self.of(a) * self.of(b)
            case Named():
                number = self.of(atom.value)
            case _:
                return self[atom]
        assert atom.low <= number <= atom.high
        return number

    def _unknowns(self, form):
        for atom in form.terms:
            if isinstance(atom, Quotient):
                yield from self._unknowns(atom.dividend)
            elif isinstance(atom, Named):
                yield from self._unknowns(atom.value)
            elif isinstance(atom, Product):
                yield from itertools.chain(*map(self._unknowns, atom.factors))
            elif atom not in self:
                yield atom
