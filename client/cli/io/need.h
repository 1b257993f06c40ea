/* Allocation failures. gpuctl holds little in memory, so it simply exits when there is none. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/io/outcome.h"
#include "proto/base/attributes.h"

static inline void need_memory(bool got_it)
{
    if (got_it)
        return;
    fputs("gpuctl: out of memory\n", stderr);
    quick_exit(OUTCOME_FAILED);
}

/* Returns the formatted string, which the caller frees. */
PRINTF_LIKE(1, 0) static inline char *need_vformat(const char *format, va_list list)
{
    char *string;
    need_memory(vasprintf(&string, format, list) >= 0);
    return string;
}
