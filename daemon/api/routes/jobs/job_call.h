/* Turns a call into a job: finds its program, and matches its arguments. For any thread. */
#pragma once

#include "api/core/request.h"
#include "api/json/request_cache.h"

/* Refuses a job that a token with run= may not submit. Any other token may submit all. */
MUST_USE enum status job_call_check_grant(const struct grant *grant, const struct job_request *job,
                                          struct error *err);

/* Fills in *out, which then has a reference to its program_record, or else a refusal. Adds the
 * length of the program's text to *text_bytes. Returns false, with no reference, if the program has
 * to be read again, and that would take too long without `may_be_slow`. */
bool job_call_resolve(const struct request *request, const struct job_request *call,
                      bool may_be_slow, struct arena *arena, struct job_params *out,
                      uint64_t *text_bytes);
