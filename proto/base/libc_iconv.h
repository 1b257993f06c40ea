/* The C library's iconv, declared as POSIX has it. Where GNU libiconv's <iconv.h> comes first on
 * the include path, as in a conda environment, it renames these functions to those of its own
 * library, which every program that links libgpuserve would then need. */
#pragma once

#include <stddef.h>

typedef void *iconv_t;

iconv_t iconv_open(const char *to, const char *from);
size_t iconv(iconv_t converter, char **in, size_t *in_left, char **out, size_t *out_left);
int iconv_close(iconv_t converter);

/* As iconv_open, but NULL on failure. */
static inline iconv_t libc_iconv_open(const char *to, const char *from)
{
    iconv_t converter = iconv_open(to, from);
    return converter == (iconv_t)-1 ? NULL : converter; // NOLINT(performance-no-int-to-ptr)
}
