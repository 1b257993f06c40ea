#include "bench/matmul_options.h"

#include <inttypes.h>
#include <string.h>

#include "base/numeric.h"
#include "bench/blame.h"
#include "proto/matmul_check.h"
#include "proto/text.h"

static const uint64_t default_sizes[] = {256, 512, 1024, 2048, 4096};
enum { QUICK_SIZE_COUNT = 3 };
_Static_assert(COUNT_OF(default_sizes) == COUNT_OF(((struct matmul_cases *)0)->sizes),
               "room for every default size");

static enum status choose_dtype(enum dtype given, enum dtype *out, struct error *err)
{
    *out = given == DTYPE_NONE ? DTYPE_F32 : given;
    if (*out == DTYPE_F32 || *out == DTYPE_F16)
        return STATUS_OK;
    return error_set(err, STATUS_UNSUPPORTED, "the matmul suite takes dtype f32 or f16, not %s",
                     dtype_name(given));
}

static enum status choose_precision(const char *given, const char **out, struct error *err)
{
    static const char *const precisions[] = {"auto", "strict", "fast"};
    for (size_t i = 0; i < COUNT_OF(precisions); i++) {
        *out = precisions[i];
        if (!given || strcmp(given, *out) == 0)
            return STATUS_OK;
    }
    return error_set(err, STATUS_INVALID_ARGUMENT,
                     "there is no precision \"%.64s\": use auto, strict or fast", given);
}

static enum status choose_variants(const struct bench_options *options, const char *precision,
                                   struct matmul_cases *cases, struct error *err)
{
    const char *given = options->variant ? options->variant : "auto";
    if (strcmp(given, "strict") == 0 && options->precision && strcmp(precision, "strict") != 0)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "variant strict cannot have precision %s: leave one of them out",
                         precision);

    const struct matmul_variant variants[] = {{"auto", precision}, {"strict", "strict"}};
    for (size_t i = 0; i < COUNT_OF(variants); i++)
        if (strcmp(given, variants[i].name) == 0 || strcmp(given, "all") == 0)
            cases->variants[cases->variant_count++] = variants[i];
    if (cases->variant_count > 0)
        return STATUS_OK;
    return error_set(err, STATUS_UNSUPPORTED,
                     "the matmul suite has no variant \"%.64s\": use auto, strict or all", given);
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

static enum status check_fit(struct matmul_size size, enum dtype dtype, const struct caps *caps,
                             uint64_t memory_limit, struct error *err)
{
    uint64_t a = size.m * size.k * dtype_size(dtype), b = size.k * size.n * dtype_size(dtype);
    uint64_t c = size.m * size.n * dtype_size(dtype);
    uint64_t largest = max_u64(max_u64(a, b), c);
    uint64_t total = a + b + 2 * c; /* A result is kept until the next one is whole. */
    bool too_large = largest > caps->max_buffer_bytes;
    if (!too_large && total <= memory_limit)
        return STATUS_OK;
    return error_set(err, STATUS_OUT_OF_MEMORY,
                     "timing an %s matmul of %" PRIu64 "x%" PRIu64 "x%" PRIu64
                     " needs %s %s, and the limit is %s: use a smaller size",
                     dtype_name(dtype), size.m, size.k, size.n,
                     size_text(too_large ? largest : total).chars,
                     too_large ? "in one buffer" : "of device memory",
                     size_text(too_large ? caps->max_buffer_bytes : memory_limit).chars);
}

static enum status choose_default_sizes(bool quick, const struct caps *caps, uint64_t memory_limit,
                                        struct matmul_cases *cases, struct error *err)
{
    size_t count = quick ? QUICK_SIZE_COUNT : COUNT_OF(default_sizes);
    for (size_t i = 0; i < count; i++) {
        struct matmul_size size = {default_sizes[i], default_sizes[i], default_sizes[i]};
        enum status status = check_fit(size, cases->dtype, caps, memory_limit, err);
        if (status != STATUS_OK) {
            cases->too_large = default_sizes[i];
            return i == 0 ? status : STATUS_OK;
        }
        cases->sizes[cases->size_count++] = size;
    }
    return STATUS_OK;
}

enum status matmul_cases_choose(const struct bench_options *options, const struct caps *caps,
                                uint64_t memory_limit, struct matmul_cases *out, struct error *err)
{
    *out = (struct matmul_cases){0};
    const char *precision;
    TRY(blame("dtype", choose_dtype(options->dtype, &out->dtype, err), err));
    TRY(blame("precision", choose_precision(options->precision, &precision, err), err));
    TRY(blame("variant", choose_variants(options, precision, out, err), err));
    if (!options->size && !options->m && !options->k && !options->n)
        return choose_default_sizes(options->quick, caps, memory_limit, out, err);

    out->size_count = 1;
    TRY(read_size(options, &out->sizes[0], err));
    return blame(options->size ? "size" : "m",
                 check_fit(out->sizes[0], out->dtype, caps, memory_limit, err), err);
}
