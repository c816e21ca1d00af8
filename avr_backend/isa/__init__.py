"""The instruction set, as the code generator and the checker both read it. Trusted."""
