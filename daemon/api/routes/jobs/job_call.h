/* Turns calls into jobs: finds their programs, and matches their arguments. For any thread. */
#pragma once

#include "api/core/request.h"
#include "api/json/cached_job.h"
#include "base/containers/table.h"

/* The calls of one request. Fill in the first three members, and zero the rest. */
struct job_calls {
    const struct request *request;
    struct arena *arena;
    bool on_worker;

    uint64_t text_bytes;         /* The length of the programs, once for each call. */
    uint64_t argument_count;     /* Defaults included. */
    struct table parsed;         /* The programs that were not in the cache, by serial number. */
    const struct error *refusal; /* The first, after which no call is looked at. */
};

/* Refuses a job that a token with run= may not submit. Any other token may submit all. */
MUST_USE enum status job_call_check_grant(const struct grant *grant, const struct job_request *job,
                                          struct error *err);

/* Fills in *out, which then has a reference to its program_record, or else a refusal. Returns
 * false, with no reference, if the request's calls would take too long anywhere but on a worker. */
bool job_calls_resolve(struct job_calls *calls, const struct job_request *call,
                       struct job_params *out);

void job_calls_free(struct job_calls *calls);
