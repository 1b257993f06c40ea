/* What names will stand for when each job of a batch comes to be bound: the store, with the batch's
 * earlier jobs laid over it. It may be built on any thread, since it remembers what it saw. */
#pragma once

#include "engine/buffers/store.h"

/* Fill in the first two members, which are borrowed, and zero the rest. */
struct store_overlay {
    struct store *store;
    const char *namespace;
    struct arena arena;
    struct table names;
    unsigned hints; /* Searches made for a name that was meant. */
};

/* For plan_params, with the outlook as its context. */
MUST_USE enum status store_overlay_look_up(void *context, const char *name, struct array_type *out,
                                           struct error *err);
/* Makes a name stand for an array of this type, whatever the store says. */
void store_overlay_bind(struct store_overlay *overlay, const char *name,
                        const struct array_type *type);
/* Lays the names that a plan writes and frees over the store. */
void store_overlay_apply(struct store_overlay *overlay, const struct plan *plan);

/* On the loop thread: whether the store still gives every answer that it gave. */
bool store_overlay_holds(const struct store_overlay *overlay);

/* Leaves it as new. */
void store_overlay_clear(struct store_overlay *overlay);
