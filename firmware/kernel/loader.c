/* Loading and deleting. A load fills free pages and unowned EEPROM, and one new root then makes
 * them an extension, so until that root is whole the card holds what it held. */
#include "kernel.h"

struct begin {
    uint8_t request;
    uint32_t generation;
    struct extent pages;
};

struct commit {
    uint8_t request, slot, code_pages;
};

struct delete {
    uint8_t request;
    uint32_t generation;
    uint8_t slot;
};

static uint16_t loaded; /* bytes of the reserved pages that have come */

/* Page 0 holds neither code nor data, physical or logical, since address 0 means none. */
static bool fits(struct extent extent)
{
    return extent.first > 0 && extent.first + extent.count <= PAGE_COUNT;
}

static bool has_room(struct extent pages)
{
    uint8_t free_pages = 0;

    for (uint8_t page = 0; page < PAGE_COUNT; page++) {
        if (contains(pages, page) && page_is_code(page)) {
            return false;
        }
        free_pages += page_is_free(page);
    }
    return fits(pages) && free_pages >= pages.count + SPARE_PAGES;
}

/* Code needs pages in a row, so data and the root move out of its way. */
static void vacate_reserved(void)
{
    uint8_t moved = 0;

    for (uint8_t logical = 0; logical < PAGE_COUNT; logical++) {
        if (contains(reserved, in_flash(root()->map[logical]))) {
            persistent_rewrite(logical);
            if (++moved % MAX_CHANGED_PAGES == 0) {
                persistent_commit();
            }
        }
    }
    persistent_commit();
    if (contains(reserved, root_page)) {
        pages_commit(NULL);
    }
}

uint8_t begin_load(void)
{
    const struct begin *begin = (const struct begin *)apdu.data;

    if (apdu.lc != sizeof *begin) {
        return OUTCOME_MALFORMED;
    }
    if (begin->generation != in_flash(root()->generation)) {
        return OUTCOME_STALE;
    }
    if (!has_room(begin->pages)) {
        return OUTCOME_NO_ROOM;
    }
    application_evict();
    reserved = begin->pages;
    loaded = 0;
    vacate_reserved();
    return OUTCOME_DONE;
}

/* A page gathers in the RAM of the statics, since it is longer than a message. */
uint8_t write_code(void)
{
    if (loaded + apdu.lc - 1 > (uint16_t)reserved.count * PAGE_SIZE) {
        return OUTCOME_MALFORMED;
    }
    for (uint8_t i = 1; i < apdu.lc; i++) {
        statics[loaded % PAGE_SIZE] = apdu.data[i];
        if (++loaded % PAGE_SIZE == 0) {
            for (uint16_t offset = 0; offset < PAGE_SIZE; offset++) {
                flash_put(offset, statics[offset]);
            }
            flash_write(reserved.first + loaded / PAGE_SIZE - 1);
        }
    }
    return OUTCOME_DONE;
}

static bool is_sticky_owned(uint16_t address)
{
    for (uint8_t slot = 0; slot < MAX_EXTENSIONS; slot++) {
        if (code_of(slot).count == 0) {
            continue;
        }
        const struct header *header = header_of(slot);
        if (address - in_flash(header->sticky) < in_flash(header->sticky_size)) {
            return true;
        }
    }
    return false;
}

/* The request is an address and the bytes to put there. */
uint8_t write_sticky(void)
{
    uint16_t address = apdu.data[1] | (uint16_t)apdu.data[2] << 8;
    uint8_t count = apdu.lc - 3;

    if (reserved.count == 0 || apdu.lc < 3 || address < STICKY_START ||
        address > (uint16_t)(EEPROM_SIZE - count)) {
        return OUTCOME_MALFORMED;
    }
    for (uint8_t i = 0; i < count; i++) {
        if (is_sticky_owned(address + i)) {
            return OUTCOME_MALFORMED;
        }
    }
    for (uint8_t i = 0; i < count; i++) {
        eeprom_put(address + i, apdu.data[3 + i]);
    }
    return OUTCOME_DONE;
}

static struct extent logical_of(const struct header *header)
{
    return (struct extent){in_flash(header->logical.first), in_flash(header->logical.count)};
}

static bool is_unmapped(struct extent logical)
{
    for (uint8_t i = 0; i < logical.count; i++) {
        if (in_flash(root()->map[logical.first + i]) != NO_PAGE) {
            return false;
        }
    }
    return true;
}

/* The pages after the code become the logical pages that its header names. */
uint8_t commit_load(void)
{
    const struct commit *commit = (const struct commit *)apdu.data;

    if (apdu.lc != sizeof *commit || loaded != (uint16_t)reserved.count * PAGE_SIZE ||
        commit->code_pages == 0 || commit->code_pages > reserved.count ||
        commit->slot >= MAX_EXTENSIONS || code_of(commit->slot).count != 0) {
        return OUTCOME_MALFORMED;
    }
    uint8_t first_data = reserved.first + commit->code_pages;
    const struct header *header = header_before(first_data);
    struct directory_change change = {
        .slot = commit->slot,
        .code = {reserved.first, commit->code_pages},
        .logical = logical_of(header),
        .physical = first_data,
    };

    if (change.logical.count != reserved.count - commit->code_pages || !fits(change.logical) ||
        !is_unmapped(change.logical) || in_flash(header->statics_size) > MAX_STATICS) {
        return OUTCOME_MALFORMED;
    }
    pages_commit(&change);
    reserved.count = 0;
    return OUTCOME_DONE;
}

static bool is_blank(uint8_t page)
{
    for (uint16_t offset = 0; offset < PAGE_SIZE; offset++) {
        if (in_flash(page_start(page)[offset]) != 0xFF) {
            return false;
        }
    }
    return true;
}

/* Old copies of an extension's data may lie in any free page. Wiping all that nobody owns also
 * finishes a wipe that a power cut has interrupted. */
static void wipe_unowned(void)
{
    for (uint8_t page = 0; page < PAGE_COUNT; page++) {
        if (!is_blank(page) && page_is_free(page)) {
            flash_erase(page);
        }
    }
    for (uint16_t address = STICKY_START; address < EEPROM_SIZE; address++) {
        if (eeprom_get(address) != 0xFF && !is_sticky_owned(address)) {
            eeprom_put(address, 0xFF);
        }
    }
}

uint8_t delete_extension(void)
{
    const struct delete *delete = (const struct delete *)apdu.data;

    if (apdu.lc != sizeof *delete || delete->slot >= MAX_EXTENSIONS) {
        return OUTCOME_MALFORMED;
    }
    if (delete->generation != in_flash(root()->generation)) {
        return OUTCOME_STALE;
    }
    if (code_of(delete->slot).count == 0) {
        return OUTCOME_MALFORMED;
    }
    application_evict();
    reserved.count = 0;
    pages_commit(&(struct directory_change){
        .slot = delete->slot,
        .logical = logical_of(header_of(delete->slot)),
    });
    wipe_unowned();
    return OUTCOME_DONE;
}
