/* Loading and deleting. A load fills free pages and unowned EEPROM, and one new root then makes
 * them an extension, so until that root is whole the card holds what it held. */
#include "kernel.h"

struct begin {
    uint8_t request;
    uint32_t generation;
    struct extent pages;
};

struct commit {
    uint8_t request, slot, code_pages, first_logical;
};

struct delete {
    uint8_t request;
    uint32_t generation;
    uint8_t slot;
    struct extent logical;
};

static uint16_t loaded; /* bytes of the reserved pages that have come */

static bool fits(struct extent extent)
{
    return extent.first + extent.count <= PAGE_COUNT;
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

/* The request is an address and the bytes to put there. */
uint8_t write_sticky(void)
{
    uint16_t address = apdu.data[1] | (uint16_t)apdu.data[2] << 8;
    uint8_t count = apdu.lc - 3;

    if (apdu.lc < 3 || address < STICKY_START || address > (uint16_t)(EEPROM_SIZE - count)) {
        return OUTCOME_MALFORMED;
    }
    for (uint8_t i = 0; i < count; i++) {
        eeprom_put(address + i, apdu.data[3 + i]);
    }
    return OUTCOME_DONE;
}

/* The pages after the code become the extension's logical pages. */
uint8_t commit_load(void)
{
    const struct commit *commit = (const struct commit *)apdu.data;
    struct directory_change change = {
        .slot = commit->slot,
        .code = {reserved.first, commit->code_pages},
        .logical = {commit->first_logical, reserved.count - commit->code_pages},
        .physical = reserved.first + commit->code_pages,
    };

    if (apdu.lc != sizeof *commit || loaded != (uint16_t)reserved.count * PAGE_SIZE ||
        commit->code_pages == 0 || commit->code_pages > reserved.count || !fits(change.logical) ||
        commit->slot >= MAX_EXTENSIONS || code_of(commit->slot).count != 0) {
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

/* Wipes every free page, since old copies of the extension's data may lie in any of them. */
uint8_t delete_extension(void)
{
    const struct delete *delete = (const struct delete *)apdu.data;

    if (apdu.lc != sizeof *delete || delete->slot >= MAX_EXTENSIONS || !fits(delete->logical)) {
        return OUTCOME_MALFORMED;
    }
    if (delete->generation != in_flash(root()->generation)) {
        return OUTCOME_STALE;
    }
    application_evict();
    reserved.count = 0;
    pages_commit(&(struct directory_change){.slot = delete->slot, .logical = delete->logical});
    for (uint8_t page = 0; page < PAGE_COUNT; page++) {
        if (!is_blank(page) && page_is_free(page)) {
            flash_erase(page);
        }
    }
    return OUTCOME_DONE;
}
