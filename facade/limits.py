"""Sizes beyond which a module is refused. The caps on a claim keep verification linear."""

MAX_MODULE_BYTES = 4 << 20
MAX_INSTRUCTIONS = 50_000
MAX_SYMBOLS = 2048
MAX_VARIABLES = 20_000
MAX_PARAMETERS = 32
MAX_NAME_LENGTH = 128
MAX_TYPE_DEPTH = 8
MAX_JUMP_LIST = 512
MAX_SLOTS = 512

# An offset plus a displacement must not wrap around 16 bits into the object again.
MAX_OBJECT_SIZE = 30_000

MAX_LIVE_VARIABLES = 64
MAX_RELATIONS = 24
MAX_TERMS = 4
MAX_COEFFICIENT = 1 << 16
