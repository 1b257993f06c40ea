/* Which source each kernel's name stands for, in each namespace. A change takes effect once it is
 * on disk. Jobs hold what was built from a source, so no change disturbs them. */
#pragma once

#include "base/async/waiter.h"
#include "engine/engine.h"
#include "engine/kernels/registry_file.h"

struct catalog;
struct catalog_change;

/* Reads the state directory, so it blocks. */
struct catalog *catalog_open(const struct engine_params *params);
/* Once every change is released and the loop is drained. Accepts NULL. */
void catalog_close(struct catalog *catalog);

/* *out is borrowed until the loop's next turn. */
MUST_USE enum status catalog_find(const struct catalog *catalog, const char *namespace,
                                  const char *name, const struct named_kernel **out,
                                  struct error *err);

/* Fills `out` with up to `limit` whose names sort after `after`, in order. Borrowed likewise. */
size_t catalog_list(const struct catalog *catalog, const char *namespace, const char *after,
                    const struct named_kernel **out, size_t limit);

/* Changes are made one at a time, in the order asked for. The kernel is copied. */
struct catalog_change *catalog_put(struct catalog *catalog, const struct named_kernel *kernel);
struct catalog_change *catalog_remove(struct catalog *catalog, const char *namespace,
                                      const char *name);

/* STATUS_PENDING until it is made or refused. */
MUST_USE enum status catalog_change_await(struct catalog_change *change, struct waiter *waiter,
                                          bool *existed, struct error *err);
/* Does not stop the change. Accepts NULL. */
void catalog_change_release(struct catalog_change *change);
