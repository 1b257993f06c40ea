/* Launches kernels/sort/scatter.comp for each digit. */
#include "plan/kernels/sort/radix.h"

#include "plan/kernels/sort/digits.h"

enum { FLOPS_PER_ENTRY = 128 };

void radix_sort_add_steps(struct sorter *sorter)
{
    const struct sort_params *params = sorter->params;
    const struct tiling tiling = tiling_for_rows(sorter);
    unsigned bits = params->low_bits ? params->low_bits : sorter->keys.key_bits;
    sorter_make_dense(sorter);
    for (unsigned shift = 0; shift < bits; shift += tiling.digit_bits) {
        const struct digit_counts counts = digit_counts_at(sorter, &tiling, shift);
        bool last = shift + tiling.digit_bits >= bits;
        const struct sort_output output = {last ? params->keep : sorter->length, last};
        struct launch launch = tiling_begin(sorter, &tiling, "sort/scatter.comp");
        digit_counts_attach(&launch, &counts);
        launch_u32(&launch, "shift", shift);
        sort_pass_end(sorter, &launch, "sort_scatter", sorter->rows * tiling.tiles, FLOPS_PER_ENTRY,
                      output);
    }
}
