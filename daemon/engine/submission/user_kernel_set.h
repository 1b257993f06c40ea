/* The users' kernels that a batch's `run` ops need. A plan depends on what its kernels take, so
 * they are built before it is made: first to learn its constants, and again if the op
 * gives any. An inline source that is given constants is not built for its defaults.
 */
#pragma once

#include "base/containers/table.h"
#include "engine/kernels/pipeline_cache.h"
#include "engine/kernels/registry.h"
#include "plan/ir/params.h"

/* Fill in the first four members, which are borrowed, and zero the rest. */
struct user_kernel_set {
    const struct settings *settings;
    const struct registry *registry;
    struct pipeline_cache *cache;
    const char *namespace;
    const struct principal *principal;
    bool named_only; /* An op with source of its own is refused. */
    struct arena arena;
    struct table by_description;
    ARRAY(struct link *) needs;
};

/* From any thread: notes what these ops need, and borrows them. */
void user_kernel_set_gather(struct user_kernel_set *user_kernels, const struct ops *ops);

/* True once each kernel is built or has failed, by what names stand for now; until then the waiter
 * is woken in time. Sets *changed if user_kernel_set_find might answer otherwise than it did. */
bool user_kernel_set_await(struct user_kernel_set *user_kernels, struct waiter *waiter,
                           bool *changed);

/* After that, from any thread: for plan_params, with the linkage as its `kernels`. */
MUST_USE enum status user_kernel_set_find(void *context, const struct run_op *op,
                                          const struct user_kernel **out, struct error *err);

/* Likewise: appends the serial number of the kernel that each `run` op finds, or 0, as bytes. */
void user_kernel_set_list_serials(struct user_kernel_set *user_kernels, const struct ops *ops,
                                  struct text *out);

/* The module whose failure `err` reports, or NULL. */
const struct module *user_kernel_set_blame(const struct user_kernel_set *user_kernels,
                                           const struct error *err);

void user_kernel_set_free(struct user_kernel_set *user_kernels);
