/* Statuses, and the error record that explains one to a person. */
#pragma once

#include <stdbool.h>

#include "proto/base/attributes.h"

enum status {
    STATUS_OK,
    STATUS_PENDING, /* Not an error and never on the wire: call again once woken. */
#define X(name, code, http) STATUS_##name,
#include "proto/tables/errors.def"
#undef X
};

struct error {
    enum status status;
    char detail[512];  /* Names the value, the limit and the way out. Always valid UTF-8. */
    char pointer[256]; /* JSON pointer to the field at fault, or empty. */
};

/* Replaces all of *err and returns status. Bytes that are not UTF-8 become '?'. */
MUST_USE enum status error_set(struct error *err, enum status status, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Puts a path in front of the pointer, so each caller adds its own level: "/b", then "/ops/0".
 * Returns the error's status. */
MUST_USE enum status error_within(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Returns from the calling function unless the call gives STATUS_OK. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        enum status try_status = (call);                                                           \
        if (try_status != STATUS_OK)                                                               \
            return try_status;                                                                     \
    } while (0)

/* These two take error statuses only. */
const char *status_code(enum status status);
unsigned status_http(enum status status);

bool status_parse(const char *code, enum status *out);

/* The static analyser sees one file at a time, so it has to be told that these two never return
 * STATUS_OK. */
#ifdef __clang_analyzer__
static inline enum status assume_failure(enum status status)
{
    if (status == STATUS_OK)
        __builtin_unreachable();
    return status;
}
#define error_set(...) assume_failure(error_set(__VA_ARGS__))
#define error_within(...) assume_failure(error_within(__VA_ARGS__))
#endif
