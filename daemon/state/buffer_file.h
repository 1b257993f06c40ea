/* One durable buffer as a safetensors file, written or read from start to end
 * (docs/operations/state.md). Each call blocks, and gives 0 or else an errno: EBADMSG for a file
 * that is damaged. */
#pragma once

#include "proto/tensor/shape.h"

struct buffer_file;

/* The file must not exist. */
MUST_USE int buffer_file_create(int folder, const char *file_name, const char *name,
                                const struct array_type *type, struct buffer_file **out);
/* With the last of the elements, which may be none, it adds the checksum and flushes the file. */
MUST_USE int buffer_file_write(struct buffer_file *file, const void *bytes, size_t size);

/* The file must hold the buffer of this name. */
MUST_USE int buffer_file_open(int folder, const char *file_name, const char *name,
                              struct array_type *type, struct buffer_file **out);
/* With the last of the elements, it checks the checksum: trust none of them until then. */
MUST_USE int buffer_file_read(struct buffer_file *file, void *bytes, size_t size);

/* Bytes of elements. */
uint64_t buffer_file_left(const struct buffer_file *file);
/* Accepts NULL. */
void buffer_file_close(struct buffer_file *file);
