/* A row goes to the smallest kernel that holds it, and is cut into segments if none does. */
#include "plan/kernels/rowwise/choice.h"

#include "plan/codegen/indexing.h"
#include "proto/text/name.h"

static const struct rowwise_variant variants[] = {
#define X(name, direction, threads, lanes, values, splits)                                         \
    {name, ROWWISE_##direction, threads, lanes, values, splits},
#include "plan/kernels/rowwise/variants.def"
#undef X
};

/* What a workgroup can keep in registers. On a CPU the limit is really the compile time. */
static const uint64_t register_bytes[] = {
    [DEVICE_CPU] = 16 * KIB,
    [DEVICE_INTEGRATED] = 32 * KIB,
    [DEVICE_DISCRETE] = 128 * KIB,
};

/* Without subgroups, each lane adds up the values of all the others by itself. */
enum { MAX_LANES_WITHOUT_SUBGROUPS = 128 };

enum {
    /* A narrow dtype has few bytes to set against each thread's share of the all-reduces, so its
     * threads hold as many values as they can without crowding each other out of the registers. */
    MAX_NARROW_VALUES = 48,
    MIN_NARROW_LANES = 4, /* Fewer would not read whole cache lines. */
    MIN_THREADS = 128,
    WIDEST_PIECE = 8,
    MAX_TINY_ROWS = 64,
    MAX_TINY_LENGTH = 512,
    MIN_TINY_CAPACITY = 32,
};

static bool can_run(const struct rowwise_variant *variant, const struct caps *caps)
{
    uint64_t threads = variant->threads;
    return threads <= caps->max_workgroup_size &&
           threads * ROWWISE_EXCHANGES * sizeof(double) <= caps->shared_memory_bytes &&
           threads * variant->values * sizeof(float) <= register_bytes[caps->type] &&
           (caps_has(caps, FEATURE_SUBGROUPS) || variant->lanes <= MAX_LANES_WITHOUT_SUBGROUPS);
}

static bool suits(const struct rowwise_variant *variant, const struct caps *caps,
                  const struct rowwise_shape *shape)
{
    uint64_t held = (uint64_t)variant->threads * variant->values * dtype_size(shape->dtype);
    return variant->direction == (shape->strided ? ROWWISE_ACROSS : ROWWISE_ALONG) &&
           can_run(variant, caps) && held <= register_bytes[caps->type];
}

/* Prefers the most rows in a workgroup that the array can fill, and then the longest segments. */
static bool splits_better(const struct rowwise_variant *variant, const struct rowwise_variant *best,
                          uint64_t rows)
{
    return rows_per_group(variant) >= rows_per_group(best) || rows_per_group(best) > rows;
}

const struct rowwise_variant *rowwise_choose(const struct caps *caps,
                                             const struct rowwise_shape *shape)
{
    const struct rowwise_variant *splitter = NULL;
    for (const struct rowwise_variant *v = variants; v < variants + COUNT_OF(variants); v++) {
        if (!suits(v, caps, shape))
            continue;
        if (rowwise_capacity(v) >= shape->length)
            return v;
        if (v->splits && (!splitter || splits_better(v, splitter, shape->rows)))
            splitter = v;
    }
    return splitter;
}

/* A ragged row has fewer than two pieces of loose elements, and needs a lane for each. */
static uint32_t fewest_ragged_lanes(uint32_t width)
{
    return 2 * width;
}

static bool takes_width(const struct rowwise_shape *shape, const struct rowwise_variant *forced,
                        uint32_t width)
{
    if (forced && forced->values % width != 0)
        return false;
    /* Any variant that is chosen for so long a row has the lanes. */
    uint64_t lanes = fewest_ragged_lanes(width);
    bool has_lanes = shape->length >= 2 * lanes * width && (!forced || forced->lanes >= lanes);
    return shape->length % width == 0 || (shape->large && has_lanes);
}

/* A few short rows take the same time in any kernel. They get one of only three variants, so that
 * a length that grows from call to call seldom needs a compile. */
static bool is_tiny(const struct rowwise_shape *shape)
{
    return !shape->strided && shape->rows <= MAX_TINY_ROWS && shape->length <= MAX_TINY_LENGTH;
}

static struct rowwise_division divide_tiny(const struct caps *caps, struct rowwise_shape shape)
{
    uint32_t width = shape.length % QUAD_WIDTH == 0 ? QUAD_WIDTH : 1;
    uint64_t capacity = MIN_TINY_CAPACITY;
    while (capacity < shape.length)
        capacity *= 4;
    shape.length = capacity;
    return (struct rowwise_division){*rowwise_choose(caps, &shape), width, .segments = 1};
}

/* Gives a segment of `length` to the fewest lanes that hold it. */
static void deepen(struct rowwise_variant *variant, uint64_t length, uint32_t width,
                   uint32_t fewest_lanes)
{
    while (variant->lanes > fewest_lanes &&
           variant->lanes / 2 * (uint64_t)MAX_NARROW_VALUES >= length)
        variant->lanes /= 2;
    variant->values = (uint32_t)round_up(divide_up(length, variant->lanes), width);
    variant->threads = (uint32_t)max_u64(variant->lanes, MIN_THREADS);
}

struct rowwise_division rowwise_divide(const struct caps *caps, const struct rowwise_shape *shape,
                                       const struct rowwise_variant *forced)
{
    if (!forced && is_tiny(shape))
        return divide_tiny(caps, *shape);
    uint32_t width = shape->strided ? 1 : shape->widest > QUAD_WIDTH ? WIDEST_PIECE : QUAD_WIDTH;
    while (!takes_width(shape, forced, width))
        width = width > QUAD_WIDTH ? QUAD_WIDTH : 1;
    bool ragged = shape->length % width != 0;

    struct rowwise_shape whole = *shape;
    whole.length -= shape->length % width;
    struct rowwise_variant variant = forced ? *forced : *rowwise_choose(caps, &whole);
    if (!forced && !shape->strided && shape->widest > QUAD_WIDTH && shape->dtype == DTYPE_F32) {
        /* A segment of a longer row has twice the variant's values, and so the usual bytes. */
        uint64_t capacity = rowwise_capacity(&variant);
        deepen(&variant, whole.length <= capacity ? whole.length : 2 * capacity,
               (uint32_t)max_u64(width, QUAD_WIDTH),
               ragged ? fewest_ragged_lanes(width) : MIN_NARROW_LANES);
    }
    return (struct rowwise_division){variant, width, ragged,
                                     divide_up(whole.length, rowwise_capacity(&variant))};
}

enum status rowwise_find_variant(const struct caps *caps, const char *name,
                                 const struct rowwise_variant **out, struct error *err)
{
    const struct rowwise_variant *usable[COUNT_OF(variants)];
    const char *names[COUNT_OF(variants)];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(variants); i++) {
        usable[count] = &variants[i];
        names[count] = variants[i].name;
        count += can_run(&variants[i], caps);
    }
    size_t found = 0;
    TRY(name_choose("kernel", name, names, count, &found, err));
    *out = usable[found];
    return STATUS_OK;
}

void rowwise_list_variants(const struct caps *caps, struct plan_variants *list)
{
    static const char *const ops[] = {"softmax", "layer_norm", "rms_norm"};
    for (size_t op = 0; op < COUNT_OF(ops); op++)
        for (size_t i = 0; i < COUNT_OF(variants); i++)
            if (can_run(&variants[i], caps))
                plan_variants_add(list,
                                  (struct plan_variant){ops[op], variants[i].name, DTYPE_NONE});
}
