/* Reads NumPy's .npz, a zip archive of .npy files, from memory. For one thread at a time. */
#pragma once

#include "proto/formats/npy.h"

struct npz;

struct npz_array {
    const char *name; /* Any text at all. */
    struct npy_header header;
};

/* Lists the arrays, and borrows the bytes until npz_close, which the caller calls after a failure
 * too. Fails with STATUS_BAD_REQUEST for a damaged archive, STATUS_UNSUPPORTED for one of other
 * files, STATUS_TOO_LARGE for too long a directory, or as npy_header_read does. */
MUST_USE enum status npz_open(const void *bytes, size_t size, struct npz **out, struct error *err);

/* In the archive's order, and valid until npz_close. */
const struct npz_array *npz_arrays(const struct npz *npz, size_t *count);

/* Gives the next bytes of all the arrays' elements, end to end. *filled is less than `capacity`
 * only after the last, by when every checksum has been checked. */
MUST_USE enum status npz_read(struct npz *npz, void *bytes, size_t capacity, size_t *filled,
                              struct error *err);

/* Accepts NULL. */
void npz_close(struct npz *npz);
