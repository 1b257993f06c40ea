/* NumPy's .npy format: a header, then the elements. */
#pragma once

#include "proto/tensor/shape.h"
#include "proto/text/text.h"

enum {
    NPY_MAGIC_SIZE = 6,
    NPY_MAX_HEADER_SIZE = 1 << 20,
};

struct npy_header {
    struct array_type type; /* The shape has passed shape_check. */
    bool fortran_order;     /* The first axis varies fastest. */
    bool big_endian;        /* The elements need npy_swap_bytes. */
    bool untyped; /* Two bytes of no stated type, as ml_dtypes saves bf16, which is the dtype. */
    size_t size;  /* Of the header, from the magic on: where the elements start. */
};

/* Each looks at the first NPY_MAGIC_SIZE bytes, and is false if there are fewer. */
bool npy_has_magic(const void *bytes, size_t size);
bool npy_is_archive(const void *bytes, size_t size); /* A .npz, which npy_header_read refuses. */

/* Reads the header from as much of a file's start as has arrived.
 *
 * STATUS_PENDING asks for another call once there are out->size bytes, which is never more than the
 * header holds. *err is then the STATUS_BAD_REQUEST to report if the file ends first.
 *
 * Fails with STATUS_BAD_REQUEST for a damaged file, STATUS_UNSUPPORTED for an archive or elements
 * that have no dtype here, STATUS_TOO_LARGE beyond NPY_MAX_HEADER_SIZE, or as shape_append and
 * shape_check do. */
MUST_USE enum status npy_header_read(const void *bytes, size_t size, struct npy_header *out,
                                     struct error *err);

/* Fails with STATUS_BAD_REQUEST unless the header and its elements come to just file_size bytes. */
MUST_USE enum status npy_check_size(const struct npy_header *header, uint64_t file_size,
                                    struct error *err);

/* Appends the header, which holds NULs, for little-endian elements. Fails with STATUS_UNSUPPORTED
 * for bf16, or STATUS_OUT_OF_MEMORY. */
MUST_USE enum status npy_header_write(struct text *out, const struct array_type *type,
                                      bool fortran_order, struct error *err);

/* Reverses the bytes of each of `count` elements, which need no alignment. */
void npy_swap_bytes(void *elements, enum dtype dtype, size_t count);
