/* The options of gpuctl bench, by the table in proto/tables/suites.def. */
#include "cli/bench/options.h"

#include <stdio.h>

#include "cli/core/values.h"

static enum outcome read_COUNT(const struct args *args, enum option_id id, bench_COUNT *out)
{
    return value_count(args, options[id].name, args->values[id], out);
}

static enum outcome read_WORD(const struct args *args, enum option_id id, bench_WORD *out)
{
    *out = args->values[id];
    return OUTCOME_DONE;
}

static enum outcome read_FLAG(const struct args *args, enum option_id id, bench_FLAG *out)
{
    *out = args->values[id] != NULL;
    return OUTCOME_DONE;
}

#define read_JOB read_WORD
#define read_SECONDS value_seconds

static enum outcome read_DTYPE(const struct args *args, enum option_id id, bench_DTYPE *out)
{
    struct error err;
    if (args->values[id] && dtype_parse(args->values[id], out, &err) != STATUS_OK)
        return args_misused(args, "--%s: %s", options[id].name, err.detail);
    return OUTCOME_DONE;
}

enum outcome bench_read_options(const struct args *args, const char *suite, const char *size,
                                struct bench_options *out)
{
    *out = (struct bench_options){.suite = suite};
#define BENCH_OPTION(key, type, flag, value, help)                                                 \
    STEP(read_##type(args, args_option(args, flag), &out->key));
#include "proto/tables/suites.def"
    if (size && out->size)
        return args_misused(args, "give SIZE or --size, but not both");
    return value_count(args, "size", size, &out->size);
}

#define PUBLIC_COUNT(given) (given)
#define PUBLIC_WORD(given) (given)
#define PUBLIC_JOB(given) (given)
#define PUBLIC_FLAG(given) (given)
#define PUBLIC_SECONDS(given) (given)
#define PUBLIC_DTYPE(given)                                                                        \
    ((given) == DTYPE_NONE ? GPUSERVE_DTYPE_NONE : gpuserve_dtype_from_name(dtype_name(given)))

void bench_add_op(gpuserve_ops *ops, const struct bench_options *given)
{
    gpuserve_bench_op op = {.struct_size = sizeof op, .suite = given->suite};
#define BENCH_OPTION(key, type, flag, value, help) op.key = PUBLIC_##type(given->key);
#include "proto/tables/suites.def"
    gpuserve_add_bench(ops, &op);
}

void bench_print_suites(void)
{
    static const struct {
        const char *key, *flag;
    } all[] = {
#define BENCH_OPTION(key, type, flag, value, help) {#key, flag},
#include "proto/tables/suites.def"
    };
    printf("\nSuites, each with the options that not every suite takes:\n");
    for (enum suite_id id = 0; id < SUITE_COUNT; id++) {
        printf("  %-10s %s\n  %10s", suites[id].name, suites[id].summary, "");
        for (size_t i = 0; i < COUNT_OF(all); i++)
            if (suite_has_own(id, all[i].key))
                printf(" --%s", all[i].flag);
        printf("\n");
    }
}
