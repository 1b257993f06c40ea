/* Typed query parameters. */
#include "api/query.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/config_value.h"
#include "proto/text.h"

enum { MAX_SECONDS = 24 * 60 * 60 };

const char *query_text(const struct target *target, const char *name)
{
    for (size_t i = 0; i < target->query.count; i++)
        if (!strcmp(target->query.items[i].name, name))
            return target->query.items[i].value;
    return NULL;
}

/* Says which parameter the error is about. */
static enum status blame(const char *name, enum status status, struct error *err)
{
    struct error cause = *err;
    return error_set(err, status, "query parameter \"%s\": %s", name, cause.detail);
}

enum status query_choice(const struct target *target, const char *name, const char *const *words,
                         size_t count, size_t *out, struct error *err)
{
    const char *text = query_text(target, name);
    if (!text)
        return STATUS_OK;
    for (size_t i = 0; i < count; i++) {
        if (!strcasecmp(text, words[i])) {
            *out = i;
            return STATUS_OK;
        }
    }
    struct text list = {0};
    for (size_t i = 0; i < count; i++)
        text_printf(&list, "%s%s", i ? ", " : "", words[i]);
    enum status status = error_set(err, STATUS_BAD_REQUEST, "\"%.100s\" is not one of %s", text,
                                   list.failed ? "its choices" : list.chars);
    text_free(&list);
    return blame(name, status, err);
}

enum status query_flag(const struct target *target, const char *name, bool *out, struct error *err)
{
    const char *text = query_text(target, name);
    if (text && config_switch_parse(text, out, err) != STATUS_OK)
        return blame(name, STATUS_BAD_REQUEST, err);
    return STATUS_OK;
}

enum status query_count(const struct target *target, const char *name, uint64_t most, uint64_t *out,
                        struct error *err)
{
    const char *text = query_text(target, name);
    if (text && config_count_parse(text, most, out, err) != STATUS_OK)
        return blame(name, STATUS_BAD_REQUEST, err);
    return STATUS_OK;
}

enum status query_seconds(const struct target *target, const char *name, double *out,
                          struct error *err)
{
    const char *text = query_text(target, name);
    if (!text)
        return STATUS_OK;
    char *end;
    double seconds = strtod(text, &end);
    bool decimal = end != text && !*end && !text[strspn(text, "0123456789.eE+-")];
    if (!decimal || seconds < 0 || seconds > MAX_SECONDS)
        return blame(name,
                     error_set(err, STATUS_BAD_REQUEST,
                               "\"%.100s\" is not a number of seconds from 0 to %d", text,
                               MAX_SECONDS),
                     err);
    *out = seconds;
    return STATUS_OK;
}

enum status query_dtype(const struct target *target, enum dtype *out, struct error *err)
{
    const char *text = query_text(target, "dtype");
    if (text && dtype_parse(text, out, err) != STATUS_OK)
        return blame("dtype", err->status, err);
    return STATUS_OK;
}

enum status query_shape(const struct target *target, struct shape *out, struct error *err)
{
    const char *text = query_text(target, "shape");
    if (text && shape_parse(text, out, err) != STATUS_OK)
        return blame("shape", err->status, err);
    return STATUS_OK;
}

enum status query_order(const struct target *target, bool *column_major, struct error *err)
{
    static const char *const orders[] = {"C", "F"};
    size_t order = *column_major;
    TRY(query_choice(target, "order", orders, COUNT_OF(orders), &order, err));
    *column_major = order == 1;
    return STATUS_OK;
}
