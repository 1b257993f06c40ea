/* One durable buffer as a safetensors file, written or read sequentially
 * (docs/internals/state-format.md). Each call blocks, and returns 0 or an errno, which is EBADMSG
 * for a damaged file. */
#pragma once

#include "proto/tensor/shape.h"

struct buffer_file;

/* The file must not exist. */
MUST_USE int buffer_file_create(int folder, const char *file_name, const char *name,
                                const struct array_type *type, struct buffer_file **out);
/* The call with the last elements, even if there are none, adds the checksum and flushes the
 * file. */
MUST_USE int buffer_file_write(struct buffer_file *file, const void *bytes, size_t size);

/* The file must hold the buffer of this name. */
MUST_USE int buffer_file_open(int folder, const char *file_name, const char *name,
                              struct array_type *type, struct buffer_file **out);
/* The call with the last elements verifies the checksum. Trust none of the data until then. */
MUST_USE int buffer_file_read(struct buffer_file *file, void *bytes, size_t size);

/* Returns how many bytes of elements are still to be written or read. */
uint64_t buffer_file_left(const struct buffer_file *file);
/* Accepts NULL. */
void buffer_file_close(struct buffer_file *file);
