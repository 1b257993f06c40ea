/* Which version each name stands for, in each namespace. */
#pragma once

#include "engine/buffers/version.h"
#include "engine/namespace/namespace.h"

/* Fill in the first two members and zero the rest. The store must not move afterwards. */
struct store {
    struct namespaces *namespaces;
    struct loop *loop; /* May be NULL if no name gets a ttl. */
    size_t buffer_count;
    /* Deletes a durable buffer whose ttl has run out. While this is NULL, none expires. */
    void (*expire_durable)(struct store *store, const char *namespace, const char *name);
};

void store_free(struct store *store);

/* The newest version, borrowed, or NULL. It is never an abandoned or an absent one. */
struct version *store_find(const struct store *store, const char *namespace, const char *name);
/* The same, with STATUS_NOT_FOUND in place of NULL. */
MUST_USE enum status store_require(const struct store *store, const char *namespace,
                                   const char *name, struct version **out, struct error *err);

MUST_USE enum status store_refuse_missing(const char *namespace, const char *name,
                                          struct error *err);
/* The same, with a name that may have been meant. It searches, so it is slow. For any thread. */
MUST_USE enum status store_refuse_with_hint(struct store *store, const char *namespace,
                                            const char *name, struct error *err);

/* For any thread: the type of a valid buffer, which may be out of date at once. */
MUST_USE enum status store_look_up(struct store *store, const char *namespace, const char *name,
                                   struct array_type *out, struct error *err);

/* The store takes a hold of its own, and passes on the name's ttl and keeping. A planned version
 * remembers the one that it replaces. Returns whether the name existed. */
bool store_put(struct store *store, const char *namespace, const char *name,
               struct version *version);
/* Whether the state directory has a part in the name, so that a change to it needs the journal. */
bool store_needs_commit(const struct store *store, const char *namespace, const char *name);
/* Has the name removed once nothing has held its version for this long. */
void store_set_ttl(struct store *store, const char *namespace, const char *name, uint64_t ttl_ns);
void store_remove(struct store *store, const char *namespace, const char *name);

/* Call when a version that was put under this name is abandoned, or is absent and takes effect. */
void store_fall_back(struct store *store, const char *namespace, const char *name);

/* The first of a namespace's names that sorts after `after` ("" for the first of all), or NULL.
 * It is borrowed, as is *version, which is set unless that is NULL. */
const char *store_name_after(const struct store *store, const char *namespace, const char *after,
                             struct version **version);
