/* What guard.py tells the guard of a card, and reads back. cffi reads this file too. */

enum memory { FLASH, PERSISTENT, RAM, EEPROM }; /* the first three in the order of their tags */

/* What a byte of an object is, unless it starts a slot: then the number of the slot's type. */
enum { DATA = 0, BETWEEN_MEMBERS = 0xFE, REST_OF_SLOT = 0xFF };

struct object {
    enum memory memory;
    uint32_t start, size;     /* a local's `start` is its distance below the return address */
    uint32_t life;            /* as a tag orders it, but with a number for each frame */
    uint8_t readers, writers; /* a bit for each extension */
    uint8_t cell_width;       /* of a sticky array */
    bool is_paged;
    bool is_gap;              /* between locals, where clearing them may put zeros */
    const uint8_t *bytes;
};

struct type {
    uint8_t size;
    uint8_t memories;      /* of a reference: a bit for each that it may point into */
    uint32_t record_size;  /* of a reference, and otherwise 0 */
    const uint8_t *record; /* as an object's `bytes` */
    uint32_t value_count;  /* of code or an instance: all that there are, but null */
    const uint8_t *values;
};

/* An argument or a result, by the standard convention. */
struct value {
    uint8_t type, size; /* an integer has the type DATA */
    uint8_t places[8];  /* a register, or 32 plus the distance from the return address */
};

struct routine {
    uint8_t extension;
    bool is_function;   /* and no helper */
    bool is_offered;    /* other extensions may call it */
    uint8_t stacked;    /* bytes of arguments */
    uint32_t services;  /* a bit for each of the kernel's entries, up to FREE_PAGES */
    uint32_t local_count, parameter_count;
    const struct object *locals;
    const struct value *parameters;
    struct value result;
};

/* Bits for each byte of the flash. */
enum { INSTRUCTION = 1, ENTRY = 2, METHOD_SLOT = 4 };

enum ending {
    RUNNING, RETURNED, TRAPPED, TIMED_OUT,
    /* The escapes */
    STRAY_ACCESS, STRAY_SERVICE, RETURN_ADDRESS, SAVED_REGISTER, DEAD_FRAME, FORGED_REFERENCE,
    DANGLING_REFERENCE, STRAY_JUMP, REFUSED_CALL, PRIVILEGE, STACK_OVERFLOW
};

struct guard {
    /* The kernel */
    uint32_t entry_table, trap, load_any, store_any, interpreter, interpreter_end, fetch;
    uint32_t interrupt_stack, fence, ram_end;
    const uint8_t *opcode_classes;

    /* The extensions */
    uint8_t marks[65536], routine_at[65536];
    uint16_t bytecode_sizes[65536]; /* of the instructions that may be interpreted */
    struct routine routines[256];
    struct type types[64];
    struct object objects[1024];
    uint32_t object_count;
    uint8_t persistent[65536]; /* by logical address, as the kernel's services leave it */

    /* One command */
    uint32_t garbage; /* 0 and 0xFF stand for themselves, and any other number is a seed */
    uint32_t steps_left;
    enum ending ending;
    uint32_t pc, detail; /* where it ended, in bytecode too, and the address or the kind of trap */
    bool has_left_member;
    uint64_t digest; /* of all that could be seen of it from outside */
};

void begin_command(struct guard *guard);
bool step(void *guard, uint32_t pc, const uint8_t *flash, uint8_t *data, uint8_t *flags);
