/* A parsed job or program, as a record that a cache can keep. For any thread. */
#pragma once

#include "api/json/job_read.h"
#include "base/containers/cache.h"

struct cached_job {
    struct cached cached;
    struct job_request parsed;
};

/* `read` is job_read or program_read. Release *out on failure too, unless it is NULL. */
MUST_USE enum status cached_job_parse(const struct settings *settings, __typeof__(job_read) *read,
                                      const struct json_outline *outline,
                                      const struct json_span *text, struct cached_job **out,
                                      struct error *err);

/* Gives it a program_id that no other has had, by which its plans are found again. */
void cached_job_identify(struct cached_job *job);
