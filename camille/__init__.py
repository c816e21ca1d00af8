"""Camille: compile C for a smart card, load it onto an emulated one, and call it."""

from camille.card.card import Card
from camille.card.directory import Installed
from camille.card.results import CallResult, Response, TrapReport
from camille.errors import CardRefusedError, CardSilentError
from camille.program import build
from emulator import Cut, ImageError, PowerLostError, ViolationError
from facade.errors import RefusedError
from facade.model import Module
from facade.types import Trap
from facade.verifier import verify

__all__ = [
    "CallResult",
    "Card",
    "CardRefusedError",
    "CardSilentError",
    "Cut",
    "ImageError",
    "Installed",
    "Module",
    "PowerLostError",
    "RefusedError",
    "Response",
    "Trap",
    "TrapReport",
    "ViolationError",
    "build",
    "verify",
]
