/* Writes versions to the state directory as one transaction, in bounded host memory. */
#pragma once

#include "engine/buffers/version.h"
#include "state/manifest_log.h"

struct disk_writer_item {
    const char *name;
    struct version *version;
    enum durability durability; /* Whether to write it, to remove its file, or to pass over it. */
};

/* The scribe borrows this, and all that it points to, until `done`. */
struct disk_write_request {
    const char *namespace;
    struct manifest_log *log; /* The namespace's. */
    ARRAY(struct disk_writer_item) items;
    struct manifest_idempotency_key key; /* Its key may be NULL. */
    /* In a later turn of the loop. The failure is NULL if all of it is on disk. */
    void (*done)(struct disk_write_request *request, const struct error *failure);
};

struct disk_writer_env {
    struct loop *loop;
    struct staging *staging;
    const struct health *health;
    const char *state_dir;
};

void disk_writer_start(const struct disk_writer_env *env, struct disk_write_request *request);
