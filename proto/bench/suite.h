/* The benchmark suites of proto/tables/suites.def, and the options that one is given. */
#pragma once

#include <stdint.h>

#include "proto/tensor/dtype.h"

enum { BENCH_MAX_ITERS = 1000000 };

/* What each type of option holds. Zero means that one was not given, so whoever fills them in
 * refuses a COUNT or SECONDS that is not above zero. */
typedef const char *bench_WORD; /* Any string; the suite knows which are valid. */
typedef const char *bench_JOB;  /* As JSON. */
typedef uint64_t bench_COUNT;
typedef enum dtype bench_DTYPE;
typedef bool bench_FLAG;
typedef double bench_SECONDS; /* Finite. */

struct bench_options {
    const char *suite;
#define BENCH_OPTION(key, type, flag, value, help) bench_##type key;
#include "proto/tables/suites.def"
};

enum suite_id {
#define JOB_SUITE(name, summary) SUITE_##name,
#define WIRE_SUITE(name, summary) SUITE_##name,
#include "proto/tables/suites.def"
    SUITE_COUNT
};

struct suite {
    const char *name, *summary;
    bool on_wire; /* gpuctl drives it, and it cannot be a job. */
};
extern const struct suite suites[SUITE_COUNT];

/* Fails with STATUS_UNSUPPORTED, listing the suites; or for NULL, with STATUS_BAD_REQUEST. */
MUST_USE enum status suite_find(const char *name, enum suite_id *out, struct error *err);

/* Whether it takes the option with this key, apart from those that every suite takes. */
bool suite_has_own(enum suite_id suite, const char *key);
/* The same, with those included. */
bool suite_takes(enum suite_id suite, const char *key);

/* Refuses an option that the suite does not take, and too many iters. The error points at it. */
MUST_USE enum status suite_check_options(enum suite_id suite, const struct bench_options *options,
                                         struct error *err);
