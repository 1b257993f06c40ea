/* A plan_prepacked that is kept beside the version that it was made from. While no run uses it, its
 * memory is on offer to the pool. */
#pragma once

#include "engine/memory/pool.h"
#include "plan/ir/plan.h"

struct prepacked {
    struct prepacked *next; /* Of the same version. */
    struct cached_block cached;
    size_t users;
    /* The step that makes it has been sent. Until then each user sends its own, to the same effect.
     */
    bool made;
    size_t key_bytes;
    char key[];
};

/* Finds the form in a version's list, or adds it, and gives it memory. *out is NULL if there is not
 * plenty of that. Fails only with STATUS_PENDING. */
MUST_USE enum status prepacked_take(struct prepacked **list, const struct plan_prepacked *planned,
                                    struct pool *pool, struct waiter *waiter,
                                    struct prepacked **out);

/* Once the device has finished with it. Accepts NULL. */
void prepacked_release(struct prepacked *prepacked);

/* A whole list, which has no users. */
void prepacked_free_all(struct prepacked *list);
