"""A card owner's security policy: effects and their certificates, the language of policies, the
model of a card, and the checker. The promise of safety rests on none of it."""

from facade.security.verification import CertifiedModule, check_effects, verify

__all__ = ["CertifiedModule", "check_effects", "verify"]
