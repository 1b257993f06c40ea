/* Finds the planner's variant among the kernels' names. */
#include "bench/suites/matmul/method.h"

#include <string.h>

#include "plan/kernels/matmul/variant.h"
#include "proto/text/text.h"

/* A name that starts with another's has the same method, so the first match will do. */
static const struct matmul_variant *find_variant(const char *kernels)
{
    const struct matmul_variant *variant;
    for (size_t i = 0; (variant = matmul_variant_at(i)); i++)
        if (strstr(kernels, phrase("matmul_%s", variant->name).chars))
            break;
    return variant;
}

const char *matmul_method_words(const char *kernels, enum dtype dtype)
{
    const struct matmul_variant *variant = find_variant(kernels);
    switch (variant ? variant->method : METHOD_FMA) {
    case METHOD_SPLIT:
        return "split f32 on tensor cores";
    case METHOD_TENSOR:
        return dtype == DTYPE_BF16 ? "bf16 on tensor cores" : "f16 on tensor cores";
    case METHOD_PACKED:
        if (dtype == DTYPE_F16)
            return "packed f16 on tensor cores";
        return dtype == DTYPE_BF16 ? "packed bf16 on tensor cores"
                                   : "f32 rounded to f16 on tensor cores";
    default:
        return dtype == DTYPE_F64 ? "f64 multiply-adds" : "f32 multiply-adds";
    }
}

bool matmul_method_packs(const char *kernels)
{
    const struct matmul_variant *variant = find_variant(kernels);
    return variant && matmul_variant_packs(variant);
}
