/* The pass over a JSON text that comes before jansson's. Private to json_*.c. */
#pragma once

#include "proto/json.h"

/* An integer that jansson would refuse or change: one beyond int64, or -0. */
struct json_exact {
    size_t start, end; /* Where it is in the text. */
    size_t index;      /* How many values start before it. */

    /* These two are left for the caller to fill in. */
    const json_t *value;
    struct json_number number;
};

/* The bytes of the BOM that the text starts with, or 0. */
size_t json_bom_size(const char *chars, size_t size);

bool json_is_space(char c);

/* Holds the text against the limits, and lists such integers, in order, in an empty document. The
 * list is the caller's to free, on failure too. Most faults of syntax are left for jansson. */
MUST_USE enum status json_scan(const char *chars, size_t size, struct json_limits limits,
                               struct json_document *document, struct error *err);
