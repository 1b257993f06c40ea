/* The requests that named kernels and programs have in common. `kind` is as for path_start. */
#pragma once

#include "src/core/client.h"

typedef bool item_visitor(void *context, const char *name, const char *json);

MUST_USE gpuserve_status item_list(gpuserve_client *client, const char *kind, item_visitor *visit,
                                   void *context);

/* Lends the item's JSON. `format` is that of the query, or NULL. */
MUST_USE gpuserve_status item_get(gpuserve_client *client, const char *kind, const char *name,
                                  const char *format, const char **reply);

MUST_USE gpuserve_status item_free(gpuserve_client *client, const char *kind, const char *name);
