/* A BER-TLV parser that walks pointers, and compares one that may be past the end. */
#include "check.h"

typedef enum { FOUND, ABSENT, MALFORMED = -1 } outcome;
typedef struct { uint16_t tag; size_t length; const uint8_t *value; } tlv;

static bool read_tlv(const uint8_t **cursor, const uint8_t *end, tlv *out)
{
    const uint8_t *p = *cursor;
    out->tag = *p++;
    if ((out->tag & 0x1F) == 0x1F && p < end)
        out->tag = out->tag << 8 | *p++;
    if (p >= end)
        return false;
    size_t len = *p++;
    if (len & 0x80) {
        uint8_t count = len & 0x7F;
        if (count > 2 || end - p < count)
            return false;
        for (len = 0; count; count--)
            len = len << 8 | *p++;
    }
    if (p + len > end)
        return false;
    out->length = len;
    out->value = p;
    *cursor = p + len;
    return true;
}

static outcome find(const uint8_t *p, size_t size, uint16_t tag, tlv *found)
{
    for (const uint8_t *end = p + size; p < end;) {
        bool is_constructed = *p & 0x20;
        tlv item;
        if (!read_tlv(&p, end, &item))
            return MALFORMED;
        if (item.tag == tag) {
            *found = item;
            return FOUND;
        }
        outcome inner = is_constructed ? find(item.value, item.length, tag, found) : ABSENT;
        if (inner != ABSENT)
            return inner;
    }
    return ABSENT;
}

static void checks(void)
{
    static const uint8_t fci[] = {0x6F, 0x81, 12, 0x84, 2, 0xA0, 1, 0xA5, 6, 0x5F, 0x2D, 2, 'f', 'r'};
    uint8_t mended[sizeof fci], overlong[] = {0x84, 0x82, 0x10, 0x00, 1};
    tlv item = {0};
    CHECK(find(fci, sizeof fci, 0x5F2D, &item) == MALFORMED && item.value == NULL);
    memcpy(mended, fci, sizeof fci);
    mended[2]--, mended[8]--;
    CHECK(find(mended, sizeof fci, 0x5F2D, &item) == FOUND && !memcmp(item.value, "fr", 2));
    CHECK(find(mended, sizeof fci, 0x50, &item) == ABSENT && item.length == 2);
    CHECK(find(overlong, N(5), 0x84, &item) == MALFORMED);
}
