/* The files and PINs of the `fs` service, for other applications. See docs/reference/fs.md.
 *
 * The access rules hold as they do for a reader. The open file and the verified PINs belong to the
 * present application: each starts at the MF with no PIN verified. A function that gives a status
 * word gives the matching APDU's, and after an error the same file is open as before. */
#ifndef CAMILLE_FS_H
#define CAMILLE_FS_H

#include <camille.h>
#include <stdbool.h>

#define FS_MF 0x3F00u

/* Opens the MF, a child of the open DF, that DF's parent, or one of the parent's children. */
CAMILLE_PUBLIC("fs") uint16_t fs_open(uint16_t id);

/* Opens the file that `count` ids lead to from the MF, whose own id is left out. */
CAMILLE_PUBLIC("fs") uint16_t fs_open_path(const uint16_t *ids, uint8_t count);

/* The bytes in the open file, or 0 if it is not transparent. */
CAMILLE_PUBLIC("fs") uint16_t fs_size(void);

/* A byte of the open transparent file, or -1 if there is none or it may not be read. */
CAMILLE_PUBLIC("fs") int fs_read_byte(uint16_t offset);

/* These move all `count` bytes, or none. */
CAMILLE_PUBLIC("fs") uint16_t fs_read(uint16_t offset, void *bytes, uint16_t count);
CAMILLE_PUBLIC("fs") uint16_t fs_update(uint16_t offset, const void *bytes, uint16_t count);

#ifndef FS_TRANSPARENT_ONLY
/* The bytes in a record, or 0 if there is none or it may not be read. Numbers start at 1. */
CAMILLE_PUBLIC("fs") uint8_t fs_record_size(uint8_t number);

/* Reads the first `count` bytes of a record, or none. */
CAMILLE_PUBLIC("fs") uint16_t fs_read_record(uint8_t number, void *bytes, uint8_t count);
CAMILLE_PUBLIC("fs") uint16_t fs_update_record(uint8_t number, const void *bytes, uint8_t count);
CAMILLE_PUBLIC("fs") uint16_t fs_append_record(const void *bytes, uint8_t count);
#endif

/* As VERIFY. With a count of 0 it only asks, and spends no try. */
CAMILLE_PUBLIC("fs") uint16_t fs_verify(uint8_t reference, const void *pin, uint8_t count);
CAMILLE_PUBLIC("fs") bool fs_is_verified(uint8_t reference);

/* Runs any command of the file system. It may overwrite all of `apdu->data`. */
CAMILLE_PUBLIC("fs") uint16_t fs_command(struct camille_apdu *apdu);

#endif
