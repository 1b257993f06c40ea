/* Element types, and conversion between them on the host. */
#pragma once

#include <stddef.h>

#include "proto/base/error.h"

enum dtype {
    DTYPE_NONE, /* Not given. Only dtype_parse's callers and optional fields hold it. */
#define X(name, text, numpy, bytes, kind) DTYPE_##name,
#include "proto/tables/dtypes.def"
#undef X
    DTYPE_END
};

enum dtype_kind { DTYPE_KIND_BOOL, DTYPE_KIND_UNSIGNED, DTYPE_KIND_SIGNED, DTYPE_KIND_FLOAT };

const char *dtype_name(enum dtype dtype);
size_t dtype_size(enum dtype dtype);
enum dtype_kind dtype_kind(enum dtype dtype);

/* Takes either spelling in any letter case. Fails with STATUS_BAD_REQUEST, listing the names. */
MUST_USE enum status dtype_parse(const char *text, enum dtype *out, struct error *err);

/* Converts as NumPy's astype does, rounding once and to even. Where NumPy leaves the result
 * undefined, a float saturates at the integer type's ends and NaN gives 0. The arrays need no
 * alignment and must not overlap. */
void dtype_convert(void *to, enum dtype to_dtype, const void *from, enum dtype from_dtype,
                   size_t count);
