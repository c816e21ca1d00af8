"""The language itself: modules, their types and their proofs. Trusted."""
