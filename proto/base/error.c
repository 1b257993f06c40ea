/* Statuses, and the error record that explains one to a person. */
#include "proto/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "proto/base/c_locale.h"
#include "proto/base/utf8.h"

static const struct {
    const char *code;
    unsigned http;
} statuses[] = {
#define X(name, code, http) [STATUS_##name] = {code, http},
#include "proto/tables/errors.def"
#undef X
};

/* The static analyser has macros of these names. */
#undef error_set
#undef error_within

enum status error_set(struct error *err, enum status status, const char *format, ...)
{
    struct error fresh = {.status = status}; /* The arguments may point into *err. */
    va_list args;
    va_start(args, format);
    locale_t previous = c_locale_enter();
    (void)vsnprintf(fresh.detail, sizeof fresh.detail, format, args);
    c_locale_leave(previous);
    va_end(args);

    utf8_repair(fresh.detail);
    *err = fresh;
    return status;
}

enum status error_within(struct error *err, const char *format, ...)
{
    char path[sizeof err->pointer] = "";
    va_list args;
    va_start(args, format);
    (void)vsnprintf(path, sizeof path, format, args);
    va_end(args);

    size_t length = strlen(path);
    memcpy(path + length, err->pointer, strnlen(err->pointer, sizeof path - 1 - length));
    utf8_repair(path);
    memcpy(err->pointer, path, sizeof path);
    return err->status;
}

const char *status_code(enum status status)
{
    return statuses[status].code;
}

unsigned status_http(enum status status)
{
    return statuses[status].http;
}

bool status_parse(const char *code, enum status *out)
{
    for (size_t i = 0; i < COUNT_OF(statuses); i++) {
        if (statuses[i].code && strcmp(statuses[i].code, code) == 0) {
            *out = (enum status)i;
            return true;
        }
    }
    return false;
}
