/* Sorts rows of any length by one digit at a time, from the lowest. Each digit takes a histogram,
 * a scan and a scatter. No workgroup waits for another, since Vulkan does not promise that the
 * other would ever run. */
#pragma once

#include "plan/kernels/sort/pass.h"

void radix_sort_add_steps(struct sorter *sorter);
