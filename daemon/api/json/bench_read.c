/* A benchmark's options, from JSON, by the table in proto/tables/suites.def. */
#include <string.h>

#include "api/json/bench.h"

/* It stays text for now: its program must outlive the request, so it is read for each routine. */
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
#define READ_JOB keep_job

#define BENCH_OPTION(member, type, flag, value_name, help)                                         \
    static enum status read_##member(const struct reader *reader, const json_t *value,             \
                                     struct bench_options *out, struct error *err)                 \
    {                                                                                              \
        return READ_##type(reader, value, &out->member, err);                                      \
    }
BENCH_OPTION(suite, WORD, , , )
#include "proto/tables/suites.def"

static const char *const keys[] = {
    "suite",
#define BENCH_OPTION(member, type, flag, value_name, help) #member,
#include "proto/tables/suites.def"
};

static enum status (*const readers[])(const struct reader *reader, const json_t *value,
                                      struct bench_options *out, struct error *err) = {
    read_suite,
#define BENCH_OPTION(member, type, flag, value_name, help) read_##member,
#include "proto/tables/suites.def"
};

enum status bench_read_options(const struct reader *reader, const json_t *object,
                               struct keys others, struct bench_options *out, struct error *err)
{
    TRY(field_check_keys(object, (struct keys){keys, COUNT_OF(keys)}, others, err));
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const json_t *value = field_get(object, keys[i]);
        if (value)
            TRY(field_within(readers[i](reader, value, out, err), keys[i], err));
    }
    return STATUS_OK;
}
