/* Memory is fast when loads coalesce and many are in flight. Beyond that, the more that each thread
 * does alone, the less there is to merge. The choice depends only on the shape and the device, so a
 * job's additions are always made in the same order. */
#include "plan/kernels/reduce/choice.h"

#include <inttypes.h>

#include "base/system/numeric.h"
#include "plan/codegen/indexing.h"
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
    MIN_RAGGED_PIECES = 16,  /* With fewer, the partial piece costs too much. */
    MIN_DEEP_LENGTH = 32,    /* With fewer rows, too many of the further loads are past the end. */
    MAX_UNROLLED_TERMS = 48, /* Bounds a kernel's registers and compile time. */
    MAX_NARROW_TERMS =
        64, /* The same for a narrow dtype, whose terms include casts that are free. */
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

static uint64_t contiguous_extent(const struct reduce_problem *problem)
{
    return problem->direction == REDUCE_ROWS ? problem->length : problem->columns;
}

static bool takes_width(const struct reduce_problem *problem, uint32_t width)
{
    uint64_t extent = contiguous_extent(problem);
    bool ragged = problem->may_be_ragged && extent >= (uint64_t)MIN_RAGGED_PIECES * width;
    bool fits = width <= max_u64(problem->widest, QUAD_WIDTH) && (extent % width == 0 || ragged);
    return width == 1 || (problem->terms > 0 && fits);
}

/* The variant's width, or the next below it that the problem takes. */
static uint32_t width_for(const struct reduce_variant *variant,
                          const struct reduce_problem *problem)
{
    uint32_t width = variant->width;
    while (!takes_width(problem, width))
        width = width > QUAD_WIDTH ? width / 2 : 1;
    return width;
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

static void size_row_teams(uint64_t budget, struct reduce_choice *choice)
{
    uint64_t iterations = divide_up(choice->length, (uint64_t)choice->width * choice->loads);
    uint64_t wanted = divide_up(iterations, min_u64(budget, ROW_ITERATIONS));
    uint64_t depth = max_u64(min_u64(iterations, COALESCED_LANES), 2 * wanted - 1);
    choice->depth = (uint32_t)power_of_two_within(min_u64(depth, choice->threads));
    choice->lanes = 1;
    choice->strips = 1;
}

static void size_column_teams(const struct reduce_problem *problem, uint64_t budget,
                              struct reduce_choice *choice)
{
    uint64_t across =
        divide_up(problem->columns, (uint64_t)choice->width * choice->variant->pieces);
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
    uint64_t iterations = divide_up(choice->length, iteration_length);
    uint64_t most_uncut = problem->terms > 0 ? PASS_ITERATIONS * budget : REDUCE_MAX_ITERATIONS;
    /* Segments of one element would leave the next pass as much to do. */
    uint64_t each = max_u64(budget, iteration_length > 1 ? 1 : 2);
    uint64_t segments =
        iterations <= min_u64(most_uncut, REDUCE_MAX_ITERATIONS) ? 1 : divide_up(iterations, each);
    choice->segment_length = divide_up(iterations, segments) * iteration_length;
    choice->segments = divide_up(choice->length, choice->segment_length);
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
        .width = width_for(variant, problem),
        .loads = variant->loads,
    };
    size_t most_terms = problem->widest > QUAD_WIDTH ? MAX_NARROW_TERMS : MAX_UNROLLED_TERMS;
    while (choice.loads > 1 && problem->terms * choice.loads * variant->pieces > most_terms)
        choice.loads /= 2;
    bool by_rows = problem->direction == REDUCE_ROWS;
    /* A wider piece would need a state for each further column, so a narrow dtype gets its bytes in
     * flight from more rows instead. */
    if (!by_rows && problem->widest > QUAD_WIDTH && choice.width == QUAD_WIDTH &&
        problem->length >= MIN_DEEP_LENGTH)
        choice.loads *= 2;
    choice.ragged = contiguous_extent(problem) % choice.width != 0;
    choice.length = problem->length - (by_rows ? problem->length % choice.width : 0);
    uint64_t shared_bytes =
        (uint64_t)problem->state_bytes * variant->pieces * (by_rows ? 1 : choice.width);
    choice.threads = problem->threads ? problem->threads : THREADS;
    while (choice.threads > FEWER_THREADS &&
           (choice.threads > caps->max_workgroup_size ||
            choice.threads * shared_bytes > caps->shared_memory_bytes))
        choice.threads /= 2;

    uint64_t budget = iteration_budget(caps, problem, &choice);
    if (by_rows)
        size_row_teams(budget, &choice);
    else
        size_column_teams(problem, budget, &choice);
    cut_segments(problem, budget, &choice);
    choice.teams = choice.threads / (choice.lanes * choice.depth);
    choice.groups =
        by_rows ? divide_up(problem->batches, (uint64_t)choice.teams * variant->pieces) *
                      choice.segments
                : divide_up(problem->batches * choice.segments * choice.strips, choice.teams);
    return choice;
}
