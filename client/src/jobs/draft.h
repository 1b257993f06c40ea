/* The JSON of the ops or jobs that a caller is adding, with the first error that it made. */
#pragma once

#include <jansson.h>

#include "src/core/client.h"

struct draft {
    struct text json; /* The objects, with commas between them. */
    size_t count;
    struct error error; /* Its status is STATUS_OK until a failure. */
};

struct gpuserve_ops {
    struct draft draft;
};

/* Gives the draft's error, if it has one. `draft` is NULL if it could not be allocated. */
MUST_USE enum status draft_check(const struct draft *draft, struct error *err);
/* The same, as the failure of a call on the client. */
MUST_USE gpuserve_status draft_report(gpuserve_client *client, const struct draft *draft);

/* Starts the next object. Returns false, and does nothing, if there has been an error. */
bool draft_begin(struct draft *draft);

/* Writes the ops as an array, or gives their draft's error. */
MUST_USE enum status draft_write_ops(struct text *out, const gpuserve_ops *ops, struct error *err);

/* Checks that `json` is one value, and copies its text, since printing it from a tree would round
 * large integers. On success the caller owns *tree, which is that value. */
MUST_USE enum status draft_copy_json(struct text *out, const char *json, json_t **tree,
                                     struct error *err);
