/* A row goes to the smallest kernel that holds it, and is cut into segments if none does. */
#include "plan/kernels/rowwise/choice.h"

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
