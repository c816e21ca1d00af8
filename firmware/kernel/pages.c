/* Persistent memory as pages, changed atomically.
 *
 * The state of the card is one page, the root, and the pages that it names. Nothing that it names
 * is ever written: a changed page is a shadow in a free page, and a commit is a new root in
 * another. So recovery writes nothing, and only looks for the newest whole root. Free pages are
 * taken in rotation, which spreads the wear of data and roots alike. */
#include "kernel.h"

_Static_assert(sizeof(struct root) == PAGE_SIZE, "the root fills its page");

uint8_t root_page;
struct extent reserved;

static struct {
    uint8_t logical, physical;
} shadows[MAX_CHANGED_PAGES];
static uint8_t shadow_count;
static uint8_t last_taken;

static uint32_t crc32_update(uint32_t crc, uint8_t byte)
{
    crc ^= byte;
    for (uint8_t bit = 0; bit < 8; bit++) {
        bool carry = crc & 1;
        crc >>= 1;
        if (carry) {
            crc ^= 0xEDB88320;
        }
    }
    return crc;
}

/* No extension can read the mark, so none can make its data pass for a root. */
static bool is_root(uint8_t page)
{
    const struct root *candidate = (const struct root *)page_start(page);
    uint32_t crc = UINT32_MAX;

    for (uint8_t i = 0; i < sizeof candidate->mark; i++) {
        if (in_flash(candidate->mark[i]) != in_flash(identity.root_mark[i])) {
            return false;
        }
    }
    for (uint8_t i = 0; i < offsetof(struct root, crc); i++) {
        crc = crc32_update(crc, in_flash(page_start(page)[i]));
    }
    return ~crc == in_flash(candidate->crc);
}

void pages_recover(void)
{
    bool found = false;

    /* Newer roots tend to lie higher, so going down spares most of the checksums. */
    for (uint8_t page = PAGE_COUNT; page-- > 0;) {
        uint32_t sequence = in_flash(((const struct root *)page_start(page))->sequence);

        if ((!found || sequence > in_flash(root()->sequence)) && is_root(page)) {
            root_page = last_taken = page;
            found = true;
        }
    }
}

bool page_is_code(uint8_t page)
{
    for (uint8_t slot = 0; slot < MAX_EXTENSIONS; slot++) {
        if (contains(code_of(slot), page)) {
            return true;
        }
    }
    return false;
}

bool page_is_free(uint8_t page)
{
    if (page == root_page || page_is_code(page)) {
        return false;
    }
    for (uint8_t i = 0; i < shadow_count; i++) {
        if (shadows[i].physical == page) {
            return false;
        }
    }
    for (uint8_t logical = 0; logical < PAGE_COUNT; logical++) {
        if (in_flash(root()->map[logical]) == page) {
            return false;
        }
    }
    return true;
}

/* The loader leaves SPARE_PAGES free, so there always is one. */
static uint8_t take_page(void)
{
    do {
        last_taken = (last_taken + 1) % PAGE_COUNT;
    } while (contains(reserved, last_taken) || !page_is_free(last_taken));
    return last_taken;
}

/* The page's place among the shadows, or shadow_count. */
static uint8_t shadow_index(uint8_t logical)
{
    uint8_t i = 0;

    while (i < shadow_count && shadows[i].logical != logical) {
        i++;
    }
    return i;
}

uint8_t page_of(uint8_t logical)
{
    uint8_t i = shadow_index(logical);

    return i < shadow_count ? shadows[i].physical : in_flash(root()->map[logical]);
}

/* Counts the page among those that this command changes, if the limit allows. */
bool pages_claim(uint8_t logical)
{
    uint8_t i = shadow_index(logical);

    if (i == shadow_count && i < MAX_CHANGED_PAGES) {
        shadows[i].logical = logical;
        shadows[i].physical = in_flash(root()->map[logical]);
        shadow_count++;
    }
    return i < MAX_CHANGED_PAGES;
}

/* Makes the page buffer the new content of a page that has been counted. */
void pages_write_shadow(uint8_t logical)
{
    uint8_t page = take_page();

    flash_write(page);
    shadows[shadow_index(logical)].physical = page;
}

static uint8_t new_root_byte(uint8_t offset, const struct directory_change *change)
{
    uint8_t in_slot = offset - offsetof(struct root, directory) - (change ? 2 * change->slot : 0);
    uint8_t in_generation = offset - offsetof(struct root, generation);
    uint8_t in_sequence = offset - offsetof(struct root, sequence);

    if (change && contains(change->logical, offset)) {
        return change->code.count ? change->physical + offset - change->logical.first : NO_PAGE;
    }
    if (offset < PAGE_COUNT) {
        return page_of(offset);
    }
    if (change && in_slot < sizeof(struct extent)) {
        return in_slot == 0 ? change->code.first : change->code.count;
    }
    if (change && in_generation < sizeof(uint32_t)) {
        return (in_flash(root()->generation) + 1) >> 8 * in_generation;
    }
    if (in_sequence < sizeof(uint32_t)) {
        return (in_flash(root()->sequence) + 1) >> 8 * in_sequence;
    }
    return in_flash(page_start(root_page)[offset]);
}

void pages_commit(const struct directory_change *change)
{
    uint32_t crc = UINT32_MAX;
    uint8_t offset = 0;

    for (; offset < offsetof(struct root, crc); offset++) {
        uint8_t byte = new_root_byte(offset, change);

        flash_put(offset, byte);
        crc = crc32_update(crc, byte);
    }
    for (; offset != 0; offset++, crc >>= 8) {
        flash_put(offset, ~crc);
    }
    uint8_t page = take_page();
    flash_write(page);
    root_page = page;
    shadow_count = 0;
}

void pages_abort(void)
{
    shadow_count = 0;
}
