/* Writes versions to the state directory as one transaction, in bounded host memory. */
#pragma once

#include "engine/buffers/version.h"
#include "state/manifest_log.h"

struct scribe_item {
    const char *name;
    struct version *version;
    enum keeping keeping; /* Whether to write it, to remove its file, or to pass over it. */
};

/* The scribe borrows this, and all that it points to, until `done`. */
struct scribe_order {
    const char *namespace;
    struct manifest_log *log; /* The namespace's. */
    ARRAY(struct scribe_item) items;
    struct manifest_receipt receipt; /* Its key may be NULL. */
    /* In a later turn of the loop. The failure is NULL if all of it is on disk. */
    void (*done)(struct scribe_order *order, const struct error *failure);
};

void scribe_start(struct engine *engine, struct scribe_order *order);
