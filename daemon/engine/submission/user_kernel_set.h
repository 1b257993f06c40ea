/* The users' kernels that a batch's `run` ops need. A plan depends on their interfaces, so they are
 * built before planning: once to learn their constants, and again if the op sets any. An inline
 * source that is given constants is not built for its defaults. */
#pragma once

#include "base/containers/table.h"
#include "engine/kernels/pipeline_cache.h"
#include "engine/registry/registry.h"
#include "plan/ir/params.h"

/* Fill in the members down to `named_only`, which are borrowed, and zero the rest. */
struct user_kernel_set {
    const struct settings *settings;
    const struct registry *registry;
    struct pipeline_cache *cache;
    const char *namespace;
    const struct principal *principal;
    bool named_only; /* An op with source of its own is refused. */
    struct arena arena;
    struct table by_description;
    ARRAY(struct kernel_need *) needs;
};

/* For any thread. Notes the kernels that these ops need, and borrows the ops. Those of a stored
 * program may have source whatever `named_only` says, since it was allowed when they were stored.
 */
void user_kernel_set_gather(struct user_kernel_set *set, const struct ops *ops, bool stored);

/* Returns true once every kernel is built or has failed, and otherwise wakes the waiter later. Sets
 * *changed if user_kernel_set_find might now answer differently. */
bool user_kernel_set_await(struct user_kernel_set *set, struct waiter *waiter, bool *changed);

/* For any thread, after that: the `find_kernel` of struct plan_params, with the set as context. */
MUST_USE enum status user_kernel_set_find(void *context, const struct run_op *op,
                                          const struct user_kernel **out, struct error *err);

/* Likewise: appends the serial number of the kernel that each `run` op finds, or 0, as bytes. */
void user_kernel_set_list_serials(struct user_kernel_set *set, const struct ops *ops,
                                  struct text *out);

/* Returns the module whose failure `err` reports, or NULL. */
const struct module *user_kernel_set_blame(const struct user_kernel_set *set,
                                           const struct error *err);

void user_kernel_set_free(struct user_kernel_set *set);
