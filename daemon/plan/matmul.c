/* Plans a matmul: checks the variant that it asks for, if any, then chooses and adds its steps. */
#include "plan/matmul.h"

#include <string.h>

#include "base/alloc.h"
#include "plan/matmul_steps.h"

static enum status refuse_unknown(const struct caps *caps, const char *name, struct error *err)
{
    struct text names = {0};
    struct plan_variant variant;
    for (size_t cursor = 0; matmul_variant_next(caps, &cursor, &variant);)
        text_printf(&names, "%s%s", names.length ? ", " : "", variant.name);
    enum status status = error_set(err, STATUS_INVALID_ARGUMENT,
                                   "matmul has no kernel \"%.64s\"; this device has %s", name,
                                   alloc_checked_text(&names));
    text_free(&names);
    return status;
}

static enum status find_variant(const struct caps *caps, const struct matmul_problem *problem,
                                const struct matmul_variant **out, struct error *err)
{
    const struct matmul_variant *variant;
    for (size_t i = 0; (variant = matmul_variant_at(i)); i++)
        if (strcmp(variant->name, problem->variant) == 0)
            break;
    if (!variant)
        return refuse_unknown(caps, problem->variant, err);

    if (!matmul_variant_takes(variant, problem->dtype))
        return error_set(err, STATUS_UNSUPPORTED,
                         "kernel \"%s\" takes %s operands, not %s; leave kernel out to have one "
                         "chosen",
                         variant->name, dtype_name(matmul_variant_dtype(variant)),
                         dtype_name(problem->dtype));
    const char *lack = matmul_variant_lack(variant, caps);
    if (lack)
        return error_set(err, STATUS_UNSUPPORTED,
                         "kernel \"%s\" needs a device with %s; /v1/device lists the kernels that "
                         "this one can run",
                         variant->name, lack);
    *out = variant;
    return STATUS_OK;
}

/* Every kernel is as exact as `strict` asks, so the precision has nothing to choose between. */
enum status matmul_plan(struct builder *builder, const struct matmul_problem *problem,
                        struct error *err)
{
    const struct matmul_variant *forced = NULL;
    if (problem->variant)
        TRY(find_variant(builder->caps, problem, &forced, err));

    struct matmul_product product = matmul_product_of(problem);
    struct matmul_choice choice = matmul_choose(builder->caps, &product, forced);
    matmul_add_steps(builder, &product, &choice, problem->sink);
    return STATUS_OK;
}

bool matmul_variant_next(const struct caps *caps, size_t *cursor, struct plan_variant *out)
{
    const struct matmul_variant *variant;
    while ((variant = matmul_variant_at(*cursor))) {
        ++*cursor;
        if (matmul_variant_lack(variant, caps))
            continue;
        *out = (struct plan_variant){
            .op = "matmul", .name = variant->name, .dtype = matmul_variant_dtype(variant)};
        return true;
    }
    return false;
}
