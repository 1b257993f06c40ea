/* Checks the matmul suite's options, and fills in the default sizes and variants. */
#include "bench/suites/matmul/options.h"

#include <inttypes.h>
#include <string.h>

#include "base/system/numeric.h"
#include "bench/harness/option_checks.h"
#include "plan/kernels/matmul/kernel_name.h"
#include "proto/bench/matmul_check.h"

static const uint64_t default_sizes[] = {256, 512, 1024, 2048, 4096};
enum { QUICK_SIZE_COUNT = 3 };
_Static_assert(COUNT_OF(default_sizes) == COUNT_OF(((struct matmul_cases *)0)->sizes),
               "room for every default size");

static enum status choose_variants(const struct suite_run *run, const char *precision,
                                   struct matmul_cases *cases, struct error *err)
{
    const char *given = run->options.variant ? run->options.variant : "auto";
    bool all = strcmp(given, "all") == 0;
    struct bench_variant variants[MATMUL_MAX_VARIANTS] = {
        {"auto", precision, .kernel = run->options.kernel}, {"strict", .precision = "strict"}};
    size_t count = MATMUL_MAX_VARIANTS - BASELINE_COUNT;
    /* "all" means all that there are for this dtype. */
    for (size_t i = 0; i < BASELINE_COUNT && (!all || cases->dtype == DTYPE_F32); i++)
        variants[count++] =
            (struct bench_variant){baselines[i].name, "strict", .baseline = &baselines[i]};
    for (size_t i = 0; i < count; i++)
        if (all || strcmp(given, variants[i].name) == 0)
            cases->variants[cases->variant_count++] = variants[i];
    if (cases->variant_count > 0)
        return STATUS_OK;
    return error_set(err, STATUS_UNSUPPORTED,
                     "the matmul suite has no variant \"%.64s\": use auto, strict, tiled16, "
                     "tiled16_push, coarse64, block64 or all",
                     given);
}

/* A variant that is asked for by name must be able to run as asked. */
static enum status check_only_variant(const struct suite_run *run, const struct matmul_cases *cases,
                                      struct error *err)
{
    const struct bench_options *options = &run->options;
    const struct bench_variant *variant = &cases->variants[0];
    if (options->precision && strcmp(options->precision, variant->precision) != 0)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "variant %s cannot have precision %s: leave one of them out",
                         variant->name, options->precision);
    if (options->kernel && !variant->kernel)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "kernel is for variant auto, not %s: leave one of them out",
                         variant->name);
    const char *why_not = variant->baseline ? baseline_why_not(variant->baseline, run->caps,
                                                               cases->dtype, cases->sizes[0])
                                            : NULL;
    if (why_not)
        return error_set(err, STATUS_UNSUPPORTED, "variant %s cannot run, since %s: use auto",
                         variant->name, why_not);
    return STATUS_OK;
}

static enum status check_extent(uint64_t extent, struct error *err)
{
    if (extent == 0)
        return error_set(err, STATUS_INVALID_ARGUMENT, "give all of m, k and n, or size alone");
    if (extent > MATMUL_CHECK_MAX_EXTENT)
        return error_set(err, STATUS_OUT_OF_MEMORY,
                         "an extent of %" PRIu64 " is above the benchmark's limit of %d: use a "
                         "smaller one",
                         extent, MATMUL_CHECK_MAX_EXTENT);
    return STATUS_OK;
}

static enum status read_size(const struct bench_options *options, struct matmul_size *out,
                             struct error *err)
{
    if (!options->size) {
        *out = (struct matmul_size){options->m, options->k, options->n};
        TRY(blame("m", check_extent(out->m, err), err));
        TRY(blame("k", check_extent(out->k, err), err));
        return blame("n", check_extent(out->n, err), err);
    }
    *out = (struct matmul_size){options->size, options->size, options->size};
    enum status status =
        options->m || options->k || options->n
            ? error_set(err, STATUS_INVALID_ARGUMENT, "give size, or m, k and n, but not both")
            : check_extent(options->size, err);
    return blame("size", status, err);
}

static enum status check_fit(const struct suite_run *run, struct matmul_size size,
                             struct error *err)
{
    enum dtype dtype = checked_dtype(run);
    uint64_t a = size.m * size.k * dtype_size(dtype), b = size.k * size.n * dtype_size(dtype);
    uint64_t c = size.m * size.n * dtype_size(dtype);
    struct phrase what = phrase("timing a matmul of %" PRIu64 "x%" PRIu64 "x%" PRIu64 " in %s",
                                size.m, size.k, size.n, dtype_name(dtype));
    /* The old result is kept until the new one is complete. */
    return check_room(run, what.chars, a + b + 2 * c, max_u64(max_u64(a, b), c), err);
}

static enum status choose_default_sizes(const struct suite_run *run, struct matmul_cases *cases,
                                        struct error *err)
{
    size_t count = run->options.quick ? QUICK_SIZE_COUNT : COUNT_OF(default_sizes);
    for (size_t i = 0; i < count; i++) {
        struct matmul_size size = {default_sizes[i], default_sizes[i], default_sizes[i]};
        enum status status = check_fit(run, size, err);
        if (status != STATUS_OK) {
            cases->too_large = default_sizes[i];
            return i == 0 ? status : STATUS_OK;
        }
        cases->sizes[cases->size_count++] = size;
    }
    return STATUS_OK;
}

static enum status choose_sizes(const struct suite_run *run, struct matmul_cases *cases,
                                struct error *err)
{
    const struct bench_options *options = &run->options;
    if (!options->size && !options->m && !options->k && !options->n)
        return choose_default_sizes(run, cases, err);
    cases->size_count = 1;
    TRY(read_size(options, &cases->sizes[0], err));
    return blame(options->size ? "size" : "m", check_fit(run, cases->sizes[0], err), err);
}

enum status matmul_cases_choose(const struct suite_run *run, struct matmul_cases *out,
                                struct error *err)
{
    const struct bench_options *options = &run->options;
    *out = (struct matmul_cases){.dtype = checked_dtype(run)};
    enum matmul_precision precision = PRECISION_AUTO;
    struct matmul_kernel kernel;
    TRY(check_float_dtype(run, err));
    TRY(blame("precision", matmul_precision_parse(options->precision, &precision, err), err));
    if (options->kernel)
        TRY(blame(
            "kernel",
            matmul_kernel_find(run->caps, options->kernel, out->dtype, precision, &kernel, err),
            err));
    TRY(blame("variant", choose_variants(run, matmul_precision_names[precision], out, err), err));
    TRY(choose_sizes(run, out, err));
    return out->variant_count > 1 ? STATUS_OK
                                  : blame("variant", check_only_variant(run, out, err), err);
}
