/* Named kernels: which source each name stands for, in each namespace. A change takes effect once
 * it is on disk. Jobs hold what was built from a source, so no change disturbs them. */
#pragma once

#include "base/async/loop.h"
#include "base/config/config.h"
#include "engine/kernels/registry_file.h"
#include "engine/namespace/namespace.h"

struct registry;
struct registry_change;

/* This reads the state directory, so it blocks. */
struct registry *registry_open(struct loop *loop, const struct settings *settings,
                               struct namespaces *namespaces);
/* Call this once every change is released and the loop is drained. */
void registry_close(struct registry *registry);

/* *out is borrowed until the loop's next turn. */
MUST_USE enum status registry_find(const struct registry *registry, const char *namespace,
                                   const char *name, const struct named_kernel **out,
                                   struct error *err);

/* Borrows the first kernel whose name sorts after `after`, or returns NULL. */
const struct named_kernel *registry_after(const struct registry *registry, const char *namespace,
                                          const char *after);

/* Changes are made one at a time, in the order asked for. The kernel is copied. */
struct registry_change *registry_put(struct registry *registry, const struct named_kernel *kernel);
struct registry_change *registry_remove(struct registry *registry, const char *namespace,
                                        const char *name);

/* Returns STATUS_PENDING until the change is made or refused. */
MUST_USE enum status registry_change_await(struct registry_change *change, struct waiter *waiter,
                                           bool *existed, struct error *err);
/* This does not stop the change. Accepts NULL. */
void registry_change_release(struct registry_change *change);
