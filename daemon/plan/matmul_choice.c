/* Estimates the time of every variant at a few splits of k, and takes the least. */
#include "plan/matmul_choice.h"

#include <assert.h>
#include <math.h>

#include "base/numeric.h"

enum {
    /* No thread goes deeper into k. Old lavapipe ends a shader's loops after 65,535 iterations in
     * all, and this takes a quarter of that in steps of 8. Operands that are longer still have so
     * few lines that their partial results fit in one buffer. */
    MAX_DEPTH = 1 << 17,
    /* Nor deeper than this while PARTIAL_BYTES allows: a dispatch is at least one workgroup long.
     */
    USUAL_DEPTH = 1 << 14,
    MIN_DEPTH = 32,
    MAX_SPLITS = MAX_DEPTH / 8,
    PARTIAL_BYTES = 64 << 20,
    NEAR = 8, /* Elements this far apart still arrive from memory together. */
};

/* The costs that a variant's speed leaves out. */
struct overheads {
    double group_depth;  /* Starting and storing a tile takes as long as this much of k. */
    double join_ns;      /* One more dispatch. */
    double bytes_per_ns; /* Of partial results, for each compute unit. */
    double scattered; /* How much slower a dot kernel is when its threads' loads are far apart. */
};

static const struct overheads gpu_overheads = {72, 3000, 8, 6};
static const struct overheads cpu_overheads = {16, 50000, 0.5, 1};

struct estimate {
    struct matmul_choice choice;
    double ns;
};

static struct matmul_choice split(const struct matmul_variant *variant, uint64_t k, uint64_t wanted)
{
    uint64_t depth = round_up(divide_up(max_u64(k, 1), wanted), variant->tile_k);
    return (struct matmul_choice){variant, divide_up(max_u64(k, 1), depth), depth};
}

static uint64_t k_stride(const struct matmul_lines *lines)
{
    return lines->along_k ? 1 : lines->stride;
}

/* Neighbouring threads of a dot kernel take neighbouring k if they share an element, and otherwise
 * neighbouring elements. */
static bool loads_scatter(const struct matmul_variant *variant,
                          const struct matmul_product *product)
{
    if (variant->method != METHOD_DOT)
        return false;
    if (variant->lanes > 1)
        return k_stride(&product->a) > NEAR || k_stride(&product->b) > NEAR;
    const struct matmul_lines *lines = product->b.count > 1 ? &product->b : &product->a;
    return (lines->along_k || lines->count == 1) && product->k > NEAR;
}

static double speed_of(const struct matmul_variant *variant, const struct caps *caps)
{
    return caps->type == DEVICE_CPU ? variant->cpu_speed / 100.0 : variant->gpu_speed;
}

static double estimate_ns(const struct caps *caps, const struct matmul_product *product,
                          const struct matmul_choice *choice)
{
    const struct matmul_variant *variant = choice->variant;
    bool cpu = caps->type == DEVICE_CPU;
    const struct overheads *overheads = cpu ? &cpu_overheads : &gpu_overheads;
    uint64_t groups = matmul_variant_groups(variant, product, choice->splits);

    double turns = (double)divide_up(groups, caps->compute_units);
    if (!cpu && turns < variant->busy)
        turns = (turns + variant->busy) / 2;
    double depth = (double)choice->split_depth + overheads->group_depth;
    double ns = turns * variant->tile_m * variant->tile_n * depth / speed_of(variant, caps);
    if (loads_scatter(variant, product))
        ns *= overheads->scattered;
    if (choice->splits == 1)
        return ns;
    uint64_t bytes = choice->splits * matmul_product_elements(product) * sizeof(float);
    return ns + overheads->join_ns + (double)bytes / overheads->bytes_per_ns / caps->compute_units;
}

static struct estimate best_split(const struct caps *caps, const struct matmul_product *product,
                                  const struct matmul_variant *variant)
{
    uint64_t k = max_u64(product->k, 1);
    uint64_t result_bytes = matmul_product_elements(product) * dtype_size(product->sum_dtype);
    uint64_t most = min_u64(min_u64(PARTIAL_BYTES / result_bytes, k / MIN_DEPTH), MAX_SPLITS);
    uint64_t least = max_u64(divide_up(k, MAX_DEPTH), min_u64(divide_up(k, USUAL_DEPTH), most));

    struct estimate best = {split(variant, k, least), INFINITY};
    if (speed_of(variant, caps) == 0)
        return best;
    for (uint64_t splits = least; splits <= max_u64(least, most); splits *= 2) {
        struct matmul_choice choice = split(variant, k, splits);
        double ns = estimate_ns(caps, product, &choice);
        if (ns < best.ns)
            best = (struct estimate){choice, ns};
    }
    return best;
}

struct matmul_choice matmul_choose(const struct caps *caps, const struct matmul_product *product,
                                   const struct matmul_variant *forced)
{
    if (forced)
        return best_split(caps, product, forced).choice;

    struct estimate best = {.ns = INFINITY};
    const struct matmul_variant *variant;
    for (size_t i = 0; (variant = matmul_variant_at(i)); i++) {
        if (!matmul_variant_takes(variant, product->dtype) ||
            matmul_variant_lack(variant, caps, product->dtype))
            continue;
        struct estimate estimate = best_split(caps, product, variant);
        if (estimate.ns < best.ns)
            best = estimate;
    }
    assert(best.choice.variant); /* The dot kernels are within every device's limits. */
    return best.choice;
}
