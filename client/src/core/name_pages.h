/* Goes through every page of what is listed by name: buffers or kernels. */
#pragma once

#include "src/core/client.h"

struct name_entry {
    const char *name;
    const json_t *value;
    const char *json; /* The value as text. */
    bool is_last;     /* The visitor sets it, to see no more. */
};

/* A failure ends the listing. */
typedef gpuserve_status name_visitor(gpuserve_client *client, void *context,
                                     struct name_entry *entry);

/* Visits each entry of /v1/PLURAL. */
MUST_USE gpuserve_status name_pages_visit(gpuserve_client *client, const char *plural,
                                          name_visitor *visit, void *context);
