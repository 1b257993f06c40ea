/* The routes that named kernels and programs have in common. */
#pragma once

#include "api/core/request.h"
#include "engine/registry/registry.h"

/* The `answer` of a DELETE. *change starts as NULL, and the handler releases it. */
MUST_USE enum status item_route_delete(struct request *request, const struct item_class *class,
                                       struct registry_change **change, struct error *err);

/* The `answer` of a paged listing. `write_entry` writes an item's members into an open object. */
MUST_USE enum status item_route_list(struct request *request, const struct item_class *class,
                                     void (*write_entry)(struct text *out, const struct item *item),
                                     struct error *err);
