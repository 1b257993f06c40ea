/* Memory is fast when loads coalesce and many are in flight. Beyond that, the more that each thread
 * does alone, the less there is to merge. The choice depends only on the shape and the device, so a
 * job's additions are always made in the same order. */
#include "plan/kernels/reduce/choice.h"

#include <inttypes.h>

#include "base/system/numeric.h"
#include "proto/base/attributes.h"

enum {
    THREADS = 256,
    FEWER_THREADS = 128,
    THREADS_PER_SM = 4096,   /* Twice what an SM holds, to shorten the last wave. */
    PASS_ITERATIONS = 4,     /* Starting a pass costs about this many iterations. */
    ROW_ITERATIONS = 2,      /* Along a row, more threads beat more iterations. */
    COALESCED_LANES = 32,    /* The adjacent threads that a coalesced load needs. */
    QUAD_LANES = 16,         /* The same when each loads four columns. */
    STATE_LANES = 4,         /* The same for states, which are still cached. */
    MAX_UNROLLED_TERMS = 48, /* Bounds a kernel's registers and compile time. */
};

static const struct reduce_variant variants[] = {
#define X(name, direction, width, loads, pieces, longest)                                          \
    {name, REDUCE_##direction, width, loads, pieces, longest},
#include "plan/kernels/reduce/variants.def"
#undef X
};

const struct reduce_variant *reduce_variant_at(size_t index)
{
    return index < COUNT_OF(variants) ? &variants[index] : NULL;
}

static bool takes_width(const struct reduce_problem *problem, uint32_t width)
{
    uint64_t contiguous = problem->direction == REDUCE_ROWS ? problem->length : problem->columns;
    return width == 1 || (problem->terms > 0 && contiguous % width == 0);
}

static bool suits(const struct reduce_variant *variant, const struct reduce_problem *problem)
{
    bool light = problem->terms > 0 && problem->terms * variant->pieces <= MAX_UNROLLED_TERMS;
    return variant->direction == problem->direction && takes_width(problem, variant->width) &&
           (variant->longest == 0 || (light && problem->length <= variant->longest));
}

static uint64_t power_of_two_within(uint64_t limit)
{
    return UINT64_C(1) << (63 - __builtin_clzll(limit | 1));
}

/* The most iterations that a thread can run while leaving enough threads to fill the device. */
static uint64_t iteration_budget(const struct caps *caps, const struct reduce_problem *problem,
                                 const struct reduce_choice *choice)
{
    uint64_t elements = problem->batches * problem->length * problem->columns;
    uint64_t iterations = elements / choice->width / choice->loads / choice->variant->pieces;
    uint64_t each = divide_up(iterations, (uint64_t)caps->compute_units * THREADS_PER_SM);
    return min_u64(max_u64(each, 1), REDUCE_MAX_ITERATIONS);
}

static void size_row_teams(const struct reduce_problem *problem, uint64_t budget,
                           struct reduce_choice *choice)
{
    uint64_t iterations = divide_up(problem->length, (uint64_t)choice->width * choice->loads);
    uint64_t wanted = divide_up(iterations, min_u64(budget, ROW_ITERATIONS));
    uint64_t depth = max_u64(min_u64(iterations, COALESCED_LANES), 2 * wanted - 1);
    choice->depth = (uint32_t)power_of_two_within(min_u64(depth, choice->threads));
    choice->lanes = 1;
    choice->strips = 1;
}

static void size_column_teams(const struct reduce_problem *problem, uint64_t budget,
                              struct reduce_choice *choice)
{
    uint64_t across = divide_up(problem->columns / choice->width, choice->variant->pieces);
    uint64_t depth = divide_up(problem->length, choice->loads * budget);
    uint64_t fewest = choice->width > 1 ? QUAD_LANES : COALESCED_LANES;
    uint64_t lanes = max_u64(power_of_two_within(choice->threads / depth),
                             problem->terms > 0 ? fewest : STATE_LANES);
    /* A second strip would be mostly empty. */
    if (across < 2 * lanes && across <= choice->threads)
        lanes = across;
    choice->lanes = (uint32_t)lanes;
    choice->depth = (uint32_t)min_u64(depth, choice->threads / lanes);
    choice->strips = divide_up(across, lanes);
}

static void cut_segments(const struct reduce_problem *problem, uint64_t budget,
                         struct reduce_choice *choice)
{
    uint64_t iteration_length = (uint64_t)choice->depth * choice->loads;
    if (problem->direction == REDUCE_ROWS)
        iteration_length *= choice->width;
    uint64_t iterations = divide_up(problem->length, iteration_length);
    uint64_t most_uncut = problem->terms > 0 ? PASS_ITERATIONS * budget : REDUCE_MAX_ITERATIONS;
    /* Segments of one element would leave the next pass as much to do. */
    uint64_t each = max_u64(budget, iteration_length > 1 ? 1 : 2);
    uint64_t segments =
        iterations <= min_u64(most_uncut, REDUCE_MAX_ITERATIONS) ? 1 : divide_up(iterations, each);
    choice->segment_length = divide_up(iterations, segments) * iteration_length;
    choice->segments = divide_up(problem->length, choice->segment_length);
}

enum status reduce_check_threads(const struct caps *caps, int64_t threads, struct error *err)
{
    int64_t least = (int64_t)max_u64(COALESCED_LANES, caps->subgroup_size);
    if (threads >= least && threads <= caps->max_workgroup_size && (threads & (threads - 1)) == 0)
        return STATUS_OK;
    return error_set(err, STATUS_INVALID_ARGUMENT,
                     "a workgroup cannot have %" PRId64
                     " threads; give a power of two from %" PRId64 " to %" PRIu32,
                     threads, least, caps->max_workgroup_size);
}

struct reduce_choice reduce_choose(const struct caps *caps, const struct reduce_problem *problem,
                                   const struct reduce_variant *forced)
{
    const struct reduce_variant *variant = forced ? forced : variants;
    while (!forced && !suits(variant, problem))
        variant++;

    struct reduce_choice choice = {
        .variant = variant,
        .width = takes_width(problem, variant->width) ? variant->width : 1,
        .loads = variant->loads,
    };
    while (choice.loads > 1 && problem->terms * choice.loads * variant->pieces > MAX_UNROLLED_TERMS)
        choice.loads /= 2;
    bool by_rows = problem->direction == REDUCE_ROWS;
    uint64_t shared_bytes =
        (uint64_t)problem->state_bytes * variant->pieces * (by_rows ? 1 : choice.width);
    choice.threads = problem->threads ? problem->threads : THREADS;
    while (choice.threads > FEWER_THREADS &&
           (choice.threads > caps->max_workgroup_size ||
            choice.threads * shared_bytes > caps->shared_memory_bytes))
        choice.threads /= 2;

    uint64_t budget = iteration_budget(caps, problem, &choice);
    (by_rows ? size_row_teams : size_column_teams)(problem, budget, &choice);
    cut_segments(problem, budget, &choice);
    choice.teams = choice.threads / (choice.lanes * choice.depth);
    choice.groups =
        by_rows ? divide_up(problem->batches, (uint64_t)choice.teams * variant->pieces) *
                      choice.segments
                : divide_up(problem->batches * choice.segments * choice.strips, choice.teams);
    return choice;
}
