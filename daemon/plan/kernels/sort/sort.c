/* Sorts in passes. Each pass cuts the rows into segments, and reduces each segment to a sorted run
 * of at most `keep` entries. The first pass sorts tiles in shared memory, and is repeated if that
 * shortens the rows quickly. Otherwise adjacent runs are merged until one is left. */
#include "plan/kernels/sort/sort.h"

#include "plan/codegen/loader.h"

enum {
    THREADS = 128,
    TILE = 1024,        /* Its entries fit the 16 KiB of shared memory that every device has. */
    MIN_SHRINKAGE = 16, /* The least factor that makes another pass over tiles worthwhile. */
    MERGED_PER_THREAD = 8,
    FLOPS_PER_COMPARISON = 32, /* With its loads and stores. */
};

struct sorter {
    struct builder *builder;
    const struct elementwise *x;
    bool descending;
    enum dtype key;
    uint64_t rows, keep;
    struct sort_entries entries; /* The last pass's output. At first only its length is set. */
    uint64_t run;                /* The length of its sorted runs. A row's last may be shorter. */
};

static void attach_values(struct launch *launch, const struct sorter *sorter)
{
    struct coordinates coordinates = {0};
    coordinates.of_axis[sorter->x->shape.rank - 1] = COORDINATE_COLUMN;
    launch_u32(launch, "descending", sorter->descending);
    loader_attach(launch, "load", sorter->x, &coordinates);
}

/* Declares what kernels/sort/entries.glsl needs, and moves the sorter on to the pass's results. */
static struct launch begin_pass(struct sorter *sorter, const char *file, uint64_t segment)
{
    const struct sort_entries from = sorter->entries;
    bool first = sorter->run == 0;
    struct launch launch = launch_begin(sorter->builder, file, THREADS);
    launch_define(&launch, "KEY_BITS", 8 * dtype_size(sorter->key));
    launch_define(&launch, "FROM_VALUES", first);
    launch_u32(&launch, "rows", sorter->rows);
    launch_divisor(&launch, "segments", divide_up(from.length, segment));
    launch_u32(&launch, "from_length", from.length);
    if (first) {
        attach_values(&launch, sorter);
    } else {
        launch_reads(&launch, "from_keys", from.keys);
        launch_reads(&launch, "from_positions", from.positions);
    }

    sorter->run = min_u64(segment, sorter->keep);
    struct sort_entries *to = &sorter->entries;
    to->length = from.length / segment * sorter->run + min_u64(from.length % segment, sorter->run);
    uint64_t count = sorter->rows * to->length;
    to->keys = builder_scratch(sorter->builder, count * dtype_size(sorter->key));
    to->positions = builder_scratch(sorter->builder, count * sizeof(uint32_t));
    launch_u32(&launch, "to_run", sorter->run);
    launch_u32(&launch, "to_length", to->length);
    launch_writes(&launch, "to_keys", to->keys);
    launch_writes(&launch, "to_positions", to->positions);
    return launch;
}

static uint64_t cost_of_entries(const struct sorter *sorter, uint64_t count, unsigned comparisons)
{
    const struct caps *caps = sorter->builder->caps;
    return cost_of_bytes(caps, 2 * count * (dtype_size(sorter->key) + sizeof(uint32_t))) +
           cost_of_flops(caps, (double)count * comparisons * FLOPS_PER_COMPARISON);
}

static void sort_tiles(struct sorter *sorter)
{
    struct builder *builder = sorter->builder;
    uint64_t load_ns = sorter->run ? 0 : elementwise_cost_ns(builder, sorter->x);
    unsigned segment_bits = ceil_log2(min_u64(sorter->entries.length, TILE));
    uint64_t segment = UINT64_C(1) << segment_bits;
    uint64_t segments = sorter->rows * divide_up(sorter->entries.length, segment);

    struct launch launch = begin_pass(sorter, "sort/tiles.comp", segment);
    unsigned run_bits = ceil_log2(sorter->run);
    launch_define(&launch, "TILE", TILE);
    launch_u32(&launch, "segment_bits", segment_bits);
    launch_u32(&launch, "run_bits", run_bits);
    unsigned comparisons = (run_bits + 1) * (run_bits + 4) / 4;
    launch_end(&launch, "sort_tiles", divide_up(segments, TILE / segment),
               load_ns + cost_of_entries(sorter, segments * segment, comparisons));
}

static void merge_runs(struct sorter *sorter)
{
    uint64_t run = sorter->run;
    uint64_t pairs = sorter->rows * divide_up(sorter->entries.length, 2 * run);

    struct launch launch = begin_pass(sorter, "sort/merge.comp", 2 * run);
    uint64_t parts = divide_up(sorter->run, MERGED_PER_THREAD);
    launch_define(&launch, "PART", MERGED_PER_THREAD);
    launch_u32(&launch, "from_run", run);
    launch_divisor(&launch, "parts", parts);
    unsigned comparisons = 1 + ceil_log2(run) / MERGED_PER_THREAD;
    launch_end(&launch, "sort_merge", divide_up(pairs * parts, THREADS),
               cost_of_entries(sorter, pairs * sorter->run, comparisons));
}

struct sort_entries sort_add_steps(struct builder *builder, const struct elementwise *x,
                                   uint64_t keep, bool descending)
{
    uint64_t length = x->shape.dims[x->shape.rank - 1];
    struct sorter sorter = {
        .builder = builder,
        .x = x,
        .descending = descending,
        .key = dtype_size(x->root->dtype) == sizeof(uint64_t) ? DTYPE_U64 : DTYPE_U32,
        .rows = shape_count(&x->shape) / length,
        .keep = keep,
        .entries.length = length,
    };
    sort_tiles(&sorter);
    while (sorter.entries.length > sorter.run)
        (keep * MIN_SHRINKAGE <= TILE ? sort_tiles : merge_runs)(&sorter);
    return sorter.entries;
}
