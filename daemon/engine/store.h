/* Which version each name stands for, in each namespace. A zeroed store is empty. */
#pragma once

#include "base/table.h"
#include "engine/version.h"

struct store {
    struct table namespaces;
    size_t buffer_count;
};

void store_free(struct store *store);

/* The newest version, borrowed, or NULL. It is never an abandoned or an absent one. */
struct version *store_find(const struct store *store, const char *namespace, const char *name);
/* The same, with STATUS_NOT_FOUND in place of NULL. */
MUST_USE enum status store_require(const struct store *store, const char *namespace,
                                   const char *name, struct version **out, struct error *err);

/* The store takes a hold of its own. A planned version remembers the one that it replaces. Returns
 * whether the name existed. */
bool store_put(struct store *store, const char *namespace, const char *name,
               struct version *version);
void store_remove(struct store *store, const char *namespace, const char *name);

/* Call when a version that was put under this name is abandoned, or is absent and takes effect. */
void store_fall_back(struct store *store, const char *namespace, const char *name);

/* Each of a namespace's names in turn, then NULL, from a cursor that starts at 0. */
const char *store_next_name(const struct store *store, const char *namespace, size_t *cursor);
