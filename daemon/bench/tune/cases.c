/* The default shapes, and the rules that prune kernels which have no chance of winning. */
#include "bench/tune/cases.h"

#include <inttypes.h>

#include "base/system/numeric.h"
#include "bench/harness/option_checks.h"
#include "bench/tune/select.h"
#include "plan/kernels/matmul/choice.h"
#include "proto/bench/matmul_check.h"
#include "proto/text/text.h"

enum {
    MAX_PADDING = 16,   /* How many times over a kernel's tiles may cover a result. */
    FEW_LINES = 32,     /* A tile of one row or column suits only a result this narrow. */
    SMALL_GROUPS = 4,   /* With fewer workgroups for each SM, split-K may pay. */
    CPU_DIVISOR = 8,    /* On a CPU, large extents are divided by this. */
    LARGE_EXTENT = 128, /* The smallest extent that counts as large. */
};

static const struct tune_shape {
    uint64_t batch, m, k, n;
    bool quick;
} shapes[] = {
    {1, 256, 256, 256, true},     {1, 512, 512, 512, false},    {1, 1024, 1024, 1024, true},
    {1, 2048, 2048, 2048, false}, {1, 4096, 4096, 4096, false}, {1, 1, 4096, 4096, true},
    {1, 4096, 4096, 1, false},    {1, 16, 4096, 4096, false},   {1, 4096, 4096, 16, false},
    {1, 128, 2048, 128, true},    {1, 2048, 64, 256, false},    {1024, 64, 64, 64, false},
};

static const struct tune_kind {
    enum dtype dtype;
    enum matmul_precision precision;
} kinds[] = {
    {DTYPE_F32, PRECISION_AUTO}, {DTYPE_F32, PRECISION_STRICT}, {DTYPE_F32, PRECISION_FAST},
    {DTYPE_F16, PRECISION_AUTO}, {DTYPE_BF16, PRECISION_AUTO},  {DTYPE_F64, PRECISION_AUTO},
};

static uint64_t shrink(uint64_t extent)
{
    return extent >= LARGE_EXTENT ? extent / CPU_DIVISOR : extent;
}

static struct tune_shape default_shape(const struct caps *caps, struct tune_shape shape)
{
    if (caps->type != DEVICE_CPU)
        return shape;
    return (struct tune_shape){shrink(shape.batch), shrink(shape.m), shrink(shape.k),
                               shrink(shape.n), shape.quick};
}

static enum status read_shape(const struct bench_options *options, struct tune_shape *out,
                              struct error *err)
{
    uint64_t size = options->size, batch = max_u64(options->batch, 1);
    *out = size ? (struct tune_shape){batch, size, size, size, false}
                : (struct tune_shape){batch, options->m, options->k, options->n, false};
    if (size ? options->m || options->k || options->n : !out->m || !out->k || !out->n)
        return error_set(err, STATUS_INVALID_ARGUMENT, "give all of m, k and n, or size alone");
    uint64_t longest = max_u64(max_u64(out->m, out->k), out->n);
    if (longest > MATMUL_CHECK_MAX_EXTENT / batch)
        return error_set(err, STATUS_OUT_OF_MEMORY,
                         "an extent of %" PRIu64 " times a batch of %" PRIu64
                         " is above the benchmark's limit of %d: use a smaller one",
                         longest, batch, MATMUL_CHECK_MAX_EXTENT);
    return STATUS_OK;
}

/* A bit for each row of `kinds`. A precision alone means f32. */
static enum status choose_kinds(const struct bench_options *options, unsigned *out,
                                struct error *err)
{
    enum matmul_precision precision = PRECISION_AUTO;
    TRY(blame("precision", matmul_precision_parse(options->precision, &precision, err), err));
    enum dtype dtype = options->precision && !options->dtype ? DTYPE_F32 : options->dtype;
    *out = 0;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if ((!dtype || kinds[i].dtype == dtype) &&
            (!options->precision || kinds[i].precision == precision))
            *out |= 1U << i;
    if (*out)
        return STATUS_OK;
    return OPTION_ERROR("dtype", err, STATUS_UNSUPPORTED,
                        "the tune suite takes dtype f32 with any precision, or f16, bf16 or f64 "
                        "with auto; not %s with %s",
                        dtype_name(dtype), matmul_precision_names[precision]);
}

/* Adds the product, unless it does not fit in memory. */
static enum status add_product(const struct suite_run *run, struct tune_shape shape,
                               struct tune_kind kind, struct arena *arena, struct tune_cases *cases,
                               struct error *err)
{
    uint64_t each = shape.batch * dtype_size(kind.dtype);
    uint64_t a = each * shape.m * shape.k, b = each * shape.k * shape.n;
    uint64_t c = each * shape.m * shape.n;
    /* Operands have packed copies, and each finalist's result is kept, besides the one being made.
     */
    uint64_t total = 2 * (a + b) + (TUNE_MAX_FINALISTS + 1) * c;
    struct phrase what = phrase("tuning this product in %s", dtype_name(kind.dtype));
    TRY(check_room(run, what.chars, total, max_u64(max_u64(a, b), c), err));
    *ARRAY_PUSH(arena, &cases->products) =
        (struct matmul_winner){kind.dtype,        kind.precision,    (uint32_t)shape.batch,
                               (uint32_t)shape.m, (uint32_t)shape.k, .n = (uint32_t)shape.n};
    return STATUS_OK;
}

enum status tune_cases_choose(const struct suite_run *run, struct arena *arena,
                              struct tune_cases *out, struct error *err)
{
    const struct bench_options *options = &run->options;
    *out = (struct tune_cases){0};
    unsigned chosen = 0;
    TRY(choose_kinds(options, &chosen, err));
    struct tune_shape own = {0};
    const char *blamed = options->size ? "size" : "m";
    if (options->size || options->m || options->k || options->n || options->batch)
        TRY(blame(blamed, read_shape(options, &own, err), err));

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        /* Without f64 on the device, skip it, unless it was asked for and an error should say
         * why. */
        if (!(chosen >> i & 1) ||
            (kinds[i].dtype == DTYPE_F64 && !options->dtype && !caps_has(run->caps, FEATURE_F64)))
            continue;
        if (own.batch)
            TRY(blame(blamed, add_product(run, own, kinds[i], arena, out, err), err));
        for (size_t j = 0; !own.batch && j < COUNT_OF(shapes); j++)
            if (shapes[j].quick || !options->quick)
                out->too_large += add_product(run, default_shape(run->caps, shapes[j]), kinds[i],
                                              arena, out, err) != STATUS_OK;
    }
    return out->products.count > 0 ? STATUS_OK : err->status;
}

/* Describes the product for row-major operands. */
static struct matmul_product product_of(const struct matmul_winner *shape)
{
    uint64_t m = shape->m, k = shape->k, n = shape->n;
    return matmul_product_of(&(struct matmul_problem){
        .dtype = shape->dtype,
        .m = m,
        .k = k,
        .n = n,
        .batch = {shape->batch > 1, {shape->batch}},
        .a = {.row_stride = k, .column_stride = 1, .batch_strides = {m * k}},
        .b = {.row_stride = n, .column_stride = 1, .batch_strides = {k * n}},
    });
}

static struct matmul_kernel choice_under(const struct caps *caps, const struct tuning *tuning,
                                         const struct matmul_winner *shape)
{
    struct matmul_product product = product_of(shape);
    struct matmul_choice choice =
        matmul_choose(&(struct matmul_setting){.caps = caps, .tuning = tuning}, &product,
                      &(struct matmul_options){.precision = shape->precision});
    bool packs = matmul_variant_packs(choice.variant);
    return (struct matmul_kernel){choice.variant, packs ? 0 : (uint32_t)choice.splits};
}

/* What the planner would make of the kernel, if it won. */
static struct matmul_kernel choice_if_won(const struct caps *caps,
                                          const struct matmul_winner *shape,
                                          struct matmul_kernel kernel)
{
    struct tuning tuning = {.count = 1, .winners = {*shape}};
    tuning.winners[0].kernel = kernel;
    return choice_under(caps, &tuning, shape);
}

static bool has_a_chance(const struct matmul_variant *variant, const struct matmul_winner *shape)
{
    if (min_u64(variant->tile_m, variant->tile_n) == 1 && min_u64(shape->m, shape->n) > FEW_LINES)
        return false;
    uint64_t covered = round_up(shape->m, variant->tile_m) * round_up(shape->n, variant->tile_n);
    return variant->method == METHOD_DOT || covered <= (uint64_t)MAX_PADDING * shape->m * shape->n;
}

static void add_kernel(struct tune_kernels *kernels, struct matmul_kernel kernel,
                       struct arena *arena)
{
    for (size_t i = 0; i < kernels->count; i++)
        if (kernels->items[i].variant == kernel.variant &&
            kernels->items[i].splits == kernel.splits)
            return;
    *ARRAY_PUSH(arena, kernels) = kernel;
}

/* Adds the variant with the planner's split-K factor and, for a small result, with factors near
 * it. */
static void add_variant(struct tune_kernels *kernels, const struct caps *caps,
                        const struct matmul_winner *shape, const struct matmul_variant *variant,
                        struct arena *arena)
{
    struct matmul_kernel usual = choice_if_won(caps, shape, (struct matmul_kernel){variant, 0});
    if (usual.variant != variant)
        return;
    add_kernel(kernels, usual, arena);

    struct matmul_product product = product_of(shape);
    if (matmul_variant_packs(variant) ||
        matmul_variant_groups(variant, &product, 1) >= (uint64_t)SMALL_GROUPS * caps->compute_units)
        return;
    const uint32_t splits[] = {1, (usual.splits + 1) / 2, usual.splits * 2, usual.splits * 4};
    for (size_t i = 0; i < COUNT_OF(splits); i++)
        add_kernel(kernels, choice_if_won(caps, shape, (struct matmul_kernel){variant, splits[i]}),
                   arena);
}

struct tune_kernels tune_kernels_choose(const struct caps *caps, const struct tuning *tuning,
                                        const struct matmul_winner *product, bool quick,
                                        struct arena *arena)
{
    struct tune_kernels kernels = {0};
    add_kernel(&kernels, choice_under(caps, tuning, product), arena);
    const struct matmul_variant *variant;
    for (size_t i = 0; (variant = matmul_variant_at(i)); i++) {
        bool slow_to_compile = caps->type == DEVICE_CPU && variant->cpu_speed == 0;
        if (has_a_chance(variant, product) && !(quick && slow_to_compile))
            add_variant(&kernels, caps, product, variant, arena);
    }
    return kernels;
}
