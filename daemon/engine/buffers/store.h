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

/* Returns the newest version, borrowed, or NULL. It is never an abandoned or an absent one. */
struct version *store_find(const struct store *store, const char *namespace, const char *name);
/* Likewise, but fails with STATUS_NOT_FOUND instead of returning NULL. */
MUST_USE enum status store_require(const struct store *store, const char *namespace,
                                   const char *name, struct version **out, struct error *err);

MUST_USE enum status store_refuse_missing(const char *namespace, const char *name,
                                          struct error *err);
/* Likewise, with a "did you mean" hint, which is slow to find. For any thread. */
MUST_USE enum status store_refuse_with_hint(struct store *store, const char *namespace,
                                            const char *name, struct error *err);

/* For any thread. Gives the type of a valid buffer, which may be out of date at once. */
MUST_USE enum status store_look_up(struct store *store, const char *namespace, const char *name,
                                   struct array_type *out, struct error *err);

/* Takes a reference to the version, which inherits the name's ttl and durability. A planned version
 * remembers the one that it replaces. Returns whether the name existed. */
bool store_put(struct store *store, const char *namespace, const char *name,
               struct version *version);
/* Whether the name is or was durable, so that a change to it must go through the commit queue. */
bool store_needs_commit(const struct store *store, const char *namespace, const char *name);
/* Makes the name expire once its version has gone unused for this long. */
void store_set_ttl(struct store *store, const char *namespace, const char *name, uint64_t ttl_ns);
void store_remove(struct store *store, const char *namespace, const char *name);

/* Call this when one of the name's versions is abandoned, or an absent one takes effect. */
void store_fall_back(struct store *store, const char *namespace, const char *name);

/* Returns the first name that sorts after `after` ("" for the first of all), or NULL. It is
 * borrowed, as is *version, which is set unless `version` is NULL. */
const char *store_name_after(const struct store *store, const char *namespace, const char *after,
                             struct version **version);
