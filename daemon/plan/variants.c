/* Gathers the kernels' names from each op that has a choice of them. */
#include "plan/variants.h"

#include <assert.h>

#include "plan/kernels/matmul/kernel_name.h"
#include "plan/kernels/reduce/reduce.h"
#include "plan/kernels/rowwise/choice.h"

struct plan_variants plan_variants_of(const struct caps *caps)
{
    struct plan_variants list = {0};
    matmul_list_variants(caps, &list);
    reduce_list_variants(&list);
    rows_list_variants(caps, &list);
    return list;
}

void plan_variants_add(struct plan_variants *list, const char *op, const char *name,
                       enum dtype dtype)
{
    assert(list->count < COUNT_OF(list->items));
    list->items[list->count++] = (struct plan_variant){op, name, dtype};
}
