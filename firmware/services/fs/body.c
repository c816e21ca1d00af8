/* The bytes of the cursor's file.
 *
 * A small body follows its header, in the same page. A larger one has whole pages of its own, and
 * the list of those follows the header. */

enum { MAX_SMALL_BODY = CAMILLE_PAGE_SIZE - sizeof(struct header) };

static uint8_t stored_byte(uint16_t address)
{
    return store[address];
}

/* Unlike an assignment, it writes whatever the bytes were, so its time tells nothing of them. */
static void fill(uint16_t address, uint8_t byte, uint16_t count)
{
    memset(&store[address], byte, count);
}

static uint16_t after_header(void)
{
    return here + sizeof(struct header);
}

static uint8_t own_page_count(void)
{
    return file.size <= MAX_SMALL_BODY ? 0 : (file.size - 1) / CAMILLE_PAGE_SIZE + 1;
}

static uint8_t own_page(uint8_t index)
{
    return stored_byte(after_header() + index);
}

static uint16_t address_of(uint16_t offset)
{
    if (file.size <= MAX_SMALL_BODY) {
        return after_header() + offset;
    }
    return join_bytes(own_page(offset / CAMILLE_PAGE_SIZE), offset % CAMILLE_PAGE_SIZE);
}

static uint8_t body_byte(uint16_t offset)
{
    return stored_byte(address_of(offset));
}

/* How many of `count` bytes from the offset lie in one piece. All do, unless the store had no run
 * of pages for the file. */
static uint16_t piece_size(uint16_t offset, uint16_t count)
{
    uint16_t start = address_of(offset), piece = CAMILLE_PAGE_SIZE - offset % CAMILLE_PAGE_SIZE;

    while (piece < count && address_of(offset + piece) == start + piece) {
        piece += CAMILLE_PAGE_SIZE;
    }
    return smaller(piece, count);
}

static void read_body(uint16_t offset, uint8_t *bytes, uint16_t count)
{
    for (uint16_t piece; count > 0; offset += piece, bytes += piece, count -= piece) {
        piece = piece_size(offset, count);
        memcpy(bytes, &store[address_of(offset)], piece);
    }
}

static void write_body(uint16_t offset, const uint8_t *bytes, uint16_t count)
{
    for (uint16_t piece; count > 0; offset += piece, bytes += piece, count -= piece) {
        piece = piece_size(offset, count);
        memcpy(&store[address_of(offset)], bytes, piece);
    }
}

/* The callers have made sure of the room. */
static void take_pages(uint8_t first, uint8_t count)
{
    bool are_taken = camille_take(store, first, count);

    assert(are_taken);
}

/* Pages that are released and taken again read as zeros, and do not count as changed. */
static void erase_body(uint16_t offset, uint16_t count)
{
    for (uint16_t piece; count > 0; offset += piece, count -= piece) {
        uint16_t address = address_of(offset);
        uint8_t first = address / CAMILLE_PAGE_SIZE, into_page = address % CAMILLE_PAGE_SIZE;

        if (into_page == 0 && count >= CAMILLE_PAGE_SIZE) {
            uint8_t pages = piece_size(offset, count) / CAMILLE_PAGE_SIZE;

            camille_release(store, first, pages);
            take_pages(first, pages);
            piece = join_bytes(pages, 0);
        } else {
            piece = smaller(count, CAMILLE_PAGE_SIZE - into_page);
            fill(address, 0, piece);
        }
    }
}
