/* The store as each job of a batch will find it, with the earlier jobs' writes laid over it. It may
 * be built on any thread, because it remembers what it saw so that that can be checked later. */
#pragma once

#include "engine/buffers/store.h"

/* Fill in the first three members, whose pointers are borrowed, and zero the rest. */
struct store_overlay {
    struct store *store;
    const char *namespace;
    bool no_hints;
    struct arena arena;
    struct table names;
    unsigned hints;      /* Searches made for a "did you mean" hint. */
    uint64_t generation; /* Of the store, before the first lookup. */
    bool overlaid, has_misses;
};

/* Call this before the first lookup, and again after store_overlay_clear. */
void store_overlay_begin(struct store_overlay *overlay);
/* The generation of the store that the overlay is the same as, or 0 if something is laid over it.
 */
uint64_t store_overlay_generation(const struct store_overlay *overlay);

/* The `lookup` of struct plan_params, with the overlay as its context. */
MUST_USE enum status store_overlay_look_up(void *context, const char *name, struct array_type *out,
                                           struct error *err);
/* Makes a name stand for an array of this type, whatever the store says. */
void store_overlay_bind(struct store_overlay *overlay, const char *name,
                        const struct array_type *type);
/* Lays the names that a plan writes and frees over the store. */
void store_overlay_apply(struct store_overlay *overlay, const struct plan *plan);

/* For the loop thread. Whether the store still gives every answer that it gave. With
 * `by_generation`, some lookups were spared by the generation, so that must be the same too. */
bool store_overlay_holds(const struct store_overlay *overlay, bool by_generation);

/* Forgets every name, and frees the overlay's memory. */
void store_overlay_clear(struct store_overlay *overlay);
