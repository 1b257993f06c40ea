/* Reads a benchmark's options from JSON, by the table in proto/tables/suites.def. */
#include <string.h>

#include "api/json/job_read.h"

/* A job that is to be timed is kept as text and read again for each run, since its program must
 * outlive the request. */
static enum status keep_job(const struct reader *reader, const json_t *value, const char **out,
                            struct error *err)
{
    if (!json_is_object(value))
        return field_refuse(value, "a job, which is an object", err);
    struct text text = {0};
    json_document_write(&text, reader->document, value);
    *out = text.failed ? NULL : arena_string(reader->arena, text.chars);
    text_free(&text);
    return *out ? STATUS_OK
                : error_set(err, STATUS_OUT_OF_MEMORY, "the host has no memory for this job");
}

/* The readers of the types in suites.def. */
#define READ_COUNT field_read_count
#define READ_DTYPE field_read_dtype
#define READ_FLAG field_read_flag
#define READ_JOB keep_job
#define READ_SECONDS field_read_seconds
#define READ_WORD field_read_string

enum status bench_read_options(const struct reader *reader, const json_t *object,
                               struct keys others, struct bench_options *out, struct error *err)
{
    static const char *const keys[] = {
        "suite",
#define BENCH_OPTION(key, type, flag, value_name, help) #key,
#include "proto/tables/suites.def"
    };
    TRY(field_check_keys(object, (struct keys){keys, COUNT_OF(keys)}, others, err));
#define BENCH_OPTION(key, type, flag, value_name, help)                                            \
    if (field_get(object, #key))                                                                   \
        TRY(field_within(READ_##type(reader, field_get(object, #key), &out->key, err), #key, err));
    BENCH_OPTION(suite, WORD, , , ) /* The table has no row for the suite's name. */
#include "proto/tables/suites.def"
    return STATUS_OK;
}
