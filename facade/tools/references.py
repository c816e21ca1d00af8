"""What the methods of references do with their operands, for the analyses that follow them."""

# For each method that writes, the operand that it writes through. The receiver is operand 0.
WRITTEN_OPERAND = {"store": 0, "repoint": 0, "move": 0, "fill": 0, "random": 1}
