"""The text form of a module."""

from facade.text.parser import parse
from facade.text.printer import format_module, format_statement

__all__ = ["format_module", "format_statement", "parse"]
