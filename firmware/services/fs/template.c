/* File control parameters: from a template to the cursor's header, and back. */

enum { TAG_FCP = 0x62, TAG_FMD = 0x64, TAG_FCI = 0x6F };
enum {
    TAG_SIZE = 0x80,
    TAG_TOTAL_SIZE = 0x81,
    TAG_DESCRIPTOR = 0x82,
    TAG_ID = 0x83,
    TAG_NAME = 0x84,
    TAG_PROPRIETARY = 0x85,
    TAG_SFI = 0x88,
    TAG_LIFE_CYCLE = 0x8A,
    TAG_RULES = 0x8C,
    TAG_PROPRIETARY_TEMPLATE = 0xA5,
};
enum { LENGTH_FOLLOWS = 0x81 };
enum { DESCRIPTOR_DF = 0x38, SHAREABLE = 0x40, SIMPLE_TLV = 0x01, DATA_CODING = 0x21 };
enum { IN_PERSONALISATION = 0x03, ACTIVATED = 0x05 };
enum { MAX_RECORDS = 254 };

/* A big-endian number of any length, or UINT16_MAX if it is larger. */
static uint16_t number_at(const uint8_t *data, uint8_t at, uint8_t length)
{
    uint16_t number = 0;

    for (; length > 0; length--) {
        number = number > 0xFF ? UINT16_MAX : number << 8 | data[at];
        at++;
    }
    return number;
}

/* Where the value starts of the data object at `at`, with its length just before it. It is 0
 * unless all of the value is in the command. */
static uint8_t value_of(const uint8_t *data, uint8_t at)
{
    uint16_t value = at + 2;

    if (data[value - 1] == LENGTH_FOLLOWS) {
        value++;
    } else if (data[value - 1] >= 0x80) {
        return 0;
    }
    return value <= command.lc && data[value - 1] <= command.lc - value ? value : 0;
}

/* Where a value is in the data. Both are 0 for one that is absent. */
struct span {
    uint8_t at, length;
};

/* The value of the template's first object with that tag. */
static struct span find_tag(const uint8_t *data, uint8_t tag)
{
    for (uint8_t at = value_of(data, 0); at < command.lc;) {
        uint8_t value = value_of(data, at), length = data[(uint8_t)(value - 1)];

        if (data[at] == tag) {
            return (struct span){value, length};
        }
        at = value + length;
    }
    return (struct span){0, 0};
}

/* Any other tag might hold rules of a form that we do not know, and is not to be passed over. */
static bool is_known_tag(uint8_t tag)
{
    return (tag >= TAG_SIZE && tag <= TAG_PROPRIETARY) || tag == TAG_SFI || tag == TAG_LIFE_CYCLE ||
           tag == TAG_RULES || tag == TAG_PROPRIETARY_TEMPLATE;
}

/* Whether the data is one template, of whole objects with known tags, none of them twice. */
static bool is_template(const uint8_t *data)
{
    uint8_t at = value_of(data, 0);

    if ((data[0] != TAG_FCP && data[0] != TAG_FCI) || at == 0 || at + data[at - 1] != command.lc) {
        return false;
    }
    while (at < command.lc) {
        uint8_t value = value_of(data, at);

        if (value == 0 || !is_known_tag(data[at]) || find_tag(data, data[at]).at != value) {
            return false;
        }
        at = value + data[value - 1];
    }
    return true;
}

#ifndef FS_TRANSPARENT_ONLY
/* A record of a variable EF has its length before it, and the room of the longest. */
static uint16_t slot_size(void)
{
    return file.record_size + (file.structure == LINEAR_VARIABLE);
}

/* The descriptor goes on with a coding byte, the size of a record, and perhaps their number, which
 * otherwise follows from the file's size. */
static bool parse_records(const uint8_t *data, uint8_t at, uint8_t length)
{
    if (length < 3) {
        return false;
    }
    uint16_t size = number_at(data, at + 2, length == 3 ? 1 : 2);

    if (size == 0 || size > UINT8_MAX) {
        return false;
    }
    uint16_t count = length > 4 ? number_at(data, at + 4, length - 4) : file.size / size;

    file.record_size = size;
    file.max_records = count;
    file.size = file.max_records * slot_size();
    return count >= 1 && count <= MAX_RECORDS;
}
#endif

static bool parse_structure(const uint8_t *data)
{
    struct span value = find_tag(data, TAG_DESCRIPTOR);

    if (value.length == 0 || value.length > 6) {
        return false;
    }
    file.descriptor = data[value.at];
    uint8_t descriptor = file.descriptor & ~SHAREABLE;

    if (descriptor == DESCRIPTOR_DF) {
        return true;
    }
    struct span size = find_tag(data, TAG_SIZE);

    if (size.at == 0) {
        size = find_tag(data, TAG_TOTAL_SIZE); /* which OpenSC sends for the size */
    }
    file.size = number_at(data, size.at, size.length);
    if (descriptor == TRANSPARENT) {
        file.structure = TRANSPARENT;
        return size.length != 0;
    }
#ifndef FS_TRANSPARENT_ONLY
    file.structure = descriptor & ~SIMPLE_TLV;
    if (file.structure >= LINEAR_FIXED && file.structure <= CYCLIC) {
        return parse_records(data, value.at, value.length);
    }
#endif
    return false;
}

static bool parse_id(const uint8_t *data)
{
    struct span id = find_tag(data, TAG_ID);

    file.id = number_at(data, id.at, id.length);
    return id.length == 2 && file.id != 0x3FFF && file.id != 0xFFFF;
}

static bool parse_sfi(const uint8_t *data)
{
    struct span sfi = find_tag(data, TAG_SFI);

    if (sfi.at == 0) {
        return true;
    }
    if (is_df() || sfi.length > 1) {
        return false;
    }
    if (sfi.length == 0) {
        file.sfi = SFI_NONE;
        return true;
    }
    file.sfi = data[sfi.at];
    return file.sfi % 8 == 0 && file.sfi != 0 && file.sfi != RESERVED_SFI * 8;
}

static bool parse_rules(const uint8_t *data)
{
    struct span rules = find_tag(data, TAG_RULES);

    if (rules.length > MAX_RULES) {
        return false;
    }
    file.rules_length = rules.length;
    memcpy(file.rules, data + rules.at, rules.length);
    return rules.at == 0 || has_sound_rules();
}

/* Moves a DF's name to the start of the data, over the template. */
static bool parse_name(uint8_t *data)
{
    struct span name = find_tag(data, TAG_NAME);

    if (name.at == 0) {
        return true;
    }
    file.size = name.length;
    memmove(data, data + name.at, name.length);
    return is_df() && name.length >= 1 && name.length <= MAX_NAME;
}

static bool parse_template(uint8_t *data)
{
    memset(&file, 0, sizeof file);
    return is_template(data) && parse_structure(data) && parse_id(data) && parse_sfi(data) &&
           parse_rules(data) && parse_name(data);
}

static void reply_tag(uint8_t *data, uint8_t tag, uint8_t length)
{
    reply_word(data, join_bytes(tag, length));
}

static void reply_structure(uint8_t *data)
{
    uint16_t size = file.size;
    bool has_records = false;

#ifndef FS_TRANSPARENT_ONLY
    has_records = file.structure > TRANSPARENT;
    if (has_records) {
        size = (uint16_t)file.record_size * file.max_records;
    }
#endif
    if (!is_df()) {
        reply_tag(data, TAG_SIZE, 2);
        reply_word(data, size);
    }
    reply_tag(data, TAG_DESCRIPTOR, has_records ? 5 : 1);
    reply_byte(data, here == MF ? DESCRIPTOR_DF : file.descriptor);
    if (has_records) {
        reply_word(data, join_bytes(DATA_CODING, 0));
        reply_word(data, join_bytes(file.record_size, file.max_records));
    }
}

static void reply_parameters(uint8_t *data)
{
    reply_structure(data);
    reply_tag(data, TAG_ID, 2);
    reply_word(data, file.id);
    if (is_df() && file.size > 0) {
        uint8_t length = file.size;

        reply_tag(data, TAG_NAME, length);
        for (uint8_t i = 0; i < length; i++) {
            reply_byte(data, body_byte(i));
        }
    }
    if (file.sfi != SFI_FROM_ID) {
        reply_tag(data, TAG_SFI, file.sfi != SFI_NONE);
        if (file.sfi != SFI_NONE) {
            reply_byte(data, file.sfi);
        }
    }
    reply_tag(data, TAG_LIFE_CYCLE, 1);
    reply_byte(data, here == MF && !is_personalised ? IN_PERSONALISATION : ACTIVATED);
    if (file.rules_length > 0) {
        reply_tag(data, TAG_RULES, file.rules_length);
        for (uint8_t i = 0; i < file.rules_length; i++) {
            reply_byte(data, file.rules[i]);
        }
    }
}

/* A file has no management data, so that template is empty. */
static void reply_template(uint8_t *data, uint8_t tag)
{
    reply_tag(data, tag, 0);
    if (tag != TAG_FMD) {
        reply_parameters(data);
    }
    data[1] = command.reply_length - 2;
}
