/* Room in the store.
 *
 * A page is eight cells. A header and what follows it take a run of cells in one page. Nothing
 * records what is free: a walk of the tree finds out, and fills a map with a bit for each cell.
 * So unlinking a DF frees all that is under it, however many pages that is spread over. */

enum { CELL_SIZE = CAMILLE_PAGE_SIZE / 8, ALL_CELLS = 0xFF };
enum { MOST_WIPED_PAGES = 7 };

/* The cells of the cursor's file, as if it started its page. */
static uint8_t cell_mask(void)
{
    uint8_t listed = own_page_count();
    uint8_t last_byte = sizeof(struct header) - 1 + (listed > 0 ? listed : file.size);

    return (2 << last_byte / CELL_SIZE) - 1;
}

static void survey(uint8_t *map)
{
    memset(map, 0, STORE_PAGES);
    visit(MF);
    do {
        map[here / CAMILLE_PAGE_SIZE] |= cell_mask() << (uint8_t)here / CELL_SIZE;
        for (uint8_t i = own_page_count(); i > 0; i--) {
            map[own_page(i - 1)] = ALL_CELLS;
        }
    } while (to_next_under(MF));
}

static uint8_t free_run(const uint8_t *map, uint8_t first)
{
    uint8_t page = first;

    while (page < STORE_PAGES && map[page] == 0) {
        page++;
    }
    return page - first;
}

/* Zeroes each run of free cells in a page, unless it is zeros already. Tells whether one was not. */
static bool wipe_free_cells(uint8_t page, uint8_t used)
{
    uint16_t address = join_bytes(page, 0), run = 0;
    uint8_t left_behind = 0;
    bool has_wiped = false;

    for (uint16_t cells = used | (ALL_CELLS + 1); cells != 0; cells >>= 1) {
        if (cells & 1) {
            if (left_behind != 0) {
                fill(address - run, 0, run);
                has_wiped = true;
            }
            run = left_behind = 0;
        } else {
            for (uint8_t i = 0; i < CELL_SIZE; i++) {
                left_behind |= stored_byte(address + i);
            }
            run += CELL_SIZE;
        }
        address += CELL_SIZE;
    }
    return has_wiped;
}

/* Gets rid of all that no file reaches. Pages go a run at a time, since each release costs a write.
 * A command may change only so many pages, and the next deletion finds what this one leaves. */
static void reclaim(uint8_t *map)
{
    uint8_t wiped = 0;

    survey(map);
    for (uint8_t page = 0; page < STORE_PAGES; page++) {
        uint8_t run = free_run(map, page);

        camille_release(store, page, run);
        page += run;
        if (page < STORE_PAGES && wiped < MOST_WIPED_PAGES) {
            wiped += wipe_free_cells(page, map[page]);
        }
    }
}

/* Room for the cursor's header in a page that is in use, or else the last free page: own pages are
 * taken from the other end, so that headers do not break their runs. */
static uint16_t find_cells(const uint8_t *map)
{
    uint8_t wanted = cell_mask();
    uint16_t free_page = NONE;

    for (uint8_t page = 0; page < STORE_PAGES; page++) {
        uint16_t address = join_bytes(page, 0);

        if (map[page] == 0) {
            free_page = address;
            continue;
        }
        for (uint16_t mask = wanted; mask <= ALL_CELLS; mask <<= 1, address += CELL_SIZE) {
            if ((map[page] & mask) == 0) {
                return address;
            }
        }
    }
    return free_page;
}

/* Where to start taking free pages: at the first run of so many, or else at 0 if there are that
 * many in all. Otherwise STORE_PAGES. */
static uint8_t find_pages(const uint8_t *map, uint8_t count)
{
    uint8_t in_all = 0;

    for (uint8_t page = 0; page < STORE_PAGES; page++) {
        if (free_run(map, page) >= count) {
            return page;
        }
        in_all += map[page] == 0;
    }
    return in_all >= count ? 0 : STORE_PAGES;
}

/* Gives the header in `file` a place and a body of zeros, and stores it. Without room it writes
 * nothing. */
static bool allocate(uint8_t *map)
{
    here = find_cells(map);
    uint8_t header_page = here / CAMILLE_PAGE_SIZE, count = own_page_count();
    uint8_t needed = count + (map[header_page] == 0) + !camille_taken(store, MF, 1);

    map[header_page] = ALL_CELLS;
    uint8_t page = find_pages(map, count);

    if (here == NONE || page == STORE_PAGES || needed > camille_free_pages()) {
        return false;
    }
    take_pages(MF, 1);
    take_pages(header_page, 1);
    for (uint8_t i = 0; i < count; page++) {
        if (map[page] == 0) {
            store[after_header() + i++] = page;
        }
    }
    erase_body(0, count > 0 ? join_bytes(count, 0) : file.size);
    memcpy(&store[here], &file, sizeof file);
    return true;
}
