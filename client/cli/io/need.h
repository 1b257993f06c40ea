/* gpuctl holds little in memory, so it simply stops when there is none. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/io/outcome.h"

static inline void need_memory(bool got_it)
{
    if (got_it)
        return;
    fputs("gpuctl: out of memory\n", stderr);
    quick_exit(OUTCOME_FAILED);
}
