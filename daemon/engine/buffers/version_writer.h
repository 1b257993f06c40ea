/* Fills a new version from the host, in order. Its owner gives the version memory first. */
#pragma once

#include "engine/buffers/staging.h"

struct version_writer {
    struct stream stream;
    struct version *version; /* The writer has a reference. */
    uint64_t written;
    struct chunk *filling; /* A chunk that is partly full, or NULL. */
};

/* Creates a planned version of this type. The writer must not move afterwards. */
void version_writer_open(struct version_writer *writer, struct staging *staging,
                         const struct array_type *type, struct waiter *waiter);
/* Takes bytes from the offset *taken on, and advances that. Fails only with STATUS_PENDING. */
MUST_USE enum status version_writer_write(struct version_writer *writer, const void *bytes,
                                          size_t size, size_t *taken);
/* Fills the version with zeros. Fails only with STATUS_PENDING. */
MUST_USE enum status version_writer_zero(struct version_writer *writer);
void version_writer_close(struct version_writer *writer);
