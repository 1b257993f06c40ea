/* The benchmark suites of proto/tables/suites.def, and the options that one is given. */
#include "proto/bench/suite.h"

#include <inttypes.h>
#include <string.h>

#include "proto/text/name.h"

const struct suite suites[SUITE_COUNT] = {
#define JOB_SUITE(name, summary) {#name, summary, false},
#define WIRE_SUITE(name, summary) {#name, summary, true},
#include "proto/tables/suites.def"
};

static const char *const names[SUITE_COUNT] = {
#define JOB_SUITE(name, summary) #name,
#define WIRE_SUITE(name, summary) #name,
#include "proto/tables/suites.def"
};

static const struct {
    enum suite_id suite;
    const char *key;
} own_options[] = {
#define TAKES(suite, option) {SUITE_##suite, #option},
#include "proto/tables/suites.def"
};

enum status suite_find(const char *name, enum suite_id *out, struct error *err)
{
    struct name_phrase known = name_list(names, SUITE_COUNT);
    if (!name)
        return error_set(err, STATUS_BAD_REQUEST, "a benchmark needs a suite; the suites are: %s",
                         known.chars);
    *out = (enum suite_id)name_index(name, names, SUITE_COUNT);
    if (*out < SUITE_COUNT)
        return STATUS_OK;
    return error_set(err, STATUS_UNSUPPORTED, "there is no suite \"%.64s\"; the suites are: %s",
                     name, known.chars);
}

bool suite_has_own(enum suite_id suite, const char *key)
{
    for (size_t i = 0; i < COUNT_OF(own_options); i++)
        if (own_options[i].suite == suite && strcmp(own_options[i].key, key) == 0)
            return true;
    return false;
}

bool suite_takes(enum suite_id suite, const char *key)
{
    for (enum suite_id other = 0; other < SUITE_COUNT; other++)
        if (suite_has_own(other, key))
            return suite_has_own(suite, key);
    return true;
}

static enum status check_taken(enum suite_id suite, const char *key, struct error *err)
{
    if (suite_takes(suite, key))
        return STATUS_OK;
    const char *takers[SUITE_COUNT];
    size_t count = 0;
    for (enum suite_id other = 0; other < SUITE_COUNT; other++)
        if (suite_has_own(other, key))
            takers[count++] = suites[other].name;
    err->status = error_set(err, STATUS_INVALID_ARGUMENT,
                            "the %s suite takes no %s, which is for %s: leave it out",
                            suites[suite].name, key, name_list(takers, count).chars);
    return error_within(err, "/%s", key);
}

enum status suite_check_options(enum suite_id suite, const struct bench_options *options,
                                struct error *err)
{
#define BENCH_OPTION(key, type, flag, value, help)                                                 \
    if (options->key != 0)                                                                         \
        TRY(check_taken(suite, #key, err));
#include "proto/tables/suites.def"
    if (options->iters <= BENCH_MAX_ITERS)
        return STATUS_OK;
    err->status = error_set(err, STATUS_INVALID_ARGUMENT,
                            "iters is %" PRIu64 " and the limit is %d: ask for fewer",
                            options->iters, BENCH_MAX_ITERS);
    return error_within(err, "/iters");
}
