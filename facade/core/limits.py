"""Sizes beyond which a module is refused. The caps on a claim keep verification linear."""

MAX_MODULE_BYTES = 4 << 20
MAX_INSTRUCTIONS = 50_000
MAX_SYMBOLS = 2048
MAX_VARIABLES = 20_000
MAX_PARAMETERS = 32
MAX_NAME_LENGTH = 128
MAX_FILE_NAME_LENGTH = 1024
MAX_LINE = 2**31 - 1
MAX_CALLERS = 32  # of one inlined statement
MAX_TYPE_DEPTH = 8
MAX_TYPE_PARTS = 128
MAX_JUMP_LIST = 512
MAX_SLOTS = 512
MAX_LINKS = 15_000
MAX_STICKY_VALUES = 2048
MAX_STICKY_SIZE = 4  # of one value, which the card writes at once
MAX_USES = 24
MAX_RULES = 512
MAX_RULES_OF_A_SUBJECT = 32
MAX_CREDENTIALS = 16
MAX_CLASSES = 128  # with those of other extensions; linking looks at each method of each
MAX_CLASS_DEPTH = 8
MAX_METHODS = 64  # of a class, with those that it inherits
MAX_INSTANCES = 255  # of one declaration

# An offset plus a displacement must not wrap around 16 bits into the object again.
MAX_OBJECT_SIZE = 30_000

MAX_LIVE_VARIABLES = 64
MAX_RELATIONS = 24
MAX_TERMS = 4
MAX_COEFFICIENT = 1 << 16
MAX_BOUND = 1 << 64

# A claim is written once and checked on each edge to it, so it counts that many times.
MAX_OBLIGATIONS = 1_000_000
