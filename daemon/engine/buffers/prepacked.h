/* A plan_form that is kept beside the version that it was made from. While no run uses it, its
 * memory is on offer to the pool. */
#pragma once

#include "engine/memory/pool.h"
#include "plan/ir/plan.h"

struct form {
    struct form *next; /* Of the same version. */
    struct spare_block spare;
    size_t users;
    /* The step that makes it has been sent. Until then each user sends its own, to the same effect.
     */
    bool made;
    size_t recipe_bytes;
    char recipe[];
};

/* Finds the form in a version's list, or adds it, and gives it memory. *out is NULL if there is not
 * plenty of that. Fails only with STATUS_PENDING. */
MUST_USE enum status form_take(struct form **list, const struct plan_form *planned,
                               struct pool *pool, struct waiter *waiter, struct form **out);

/* Once the device has finished with it. Accepts NULL. */
void form_release(struct form *form);

/* A whole list, which has no users. */
void forms_free(struct form *list);
