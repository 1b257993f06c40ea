/* Checks the keys of JSON objects, and describes values for error messages. */
#include "proto/json/json.h"

#include <string.h>

#include "proto/text/name.h"

static enum status refuse_key(const char *key, const char *const *known, size_t count,
                              struct error *err)
{
    if (count > 0)
        return error_set(err, STATUS_BAD_REQUEST, "unknown field \"%.200s\"; %s", key,
                         name_hint(key, known, count).chars);
    return error_set(err, STATUS_BAD_REQUEST, "unknown field \"%.200s\"; none is expected here",
                     key);
}

enum status json_keys_check(const json_t *object, const char *const *known, size_t count,
                            struct error *err)
{
    json_t *fields = (json_t *)object; /* jansson's iterators take no const, but change nothing. */
    for (void *at = json_object_iter(fields); at; at = json_object_iter_next(fields, at)) {
        const char *key = json_object_iter_key(at);
        if (name_index(key, known, count) == count) {
            err->status = refuse_key(key, known, count, err);
            return json_error_within_key(err, key);
        }
    }
    return STATUS_OK;
}

enum status json_error_within_key(struct error *err, const char *key)
{
    char escaped[sizeof err->pointer];
    size_t length = 0;
    for (; *key && length + sizeof "/~0" <= sizeof escaped; key++) {
        if (*key == '~' || *key == '/') {
            escaped[length++] = '~';
            escaped[length++] = *key == '~' ? '0' : '1';
        } else {
            escaped[length++] = *key;
        }
    }
    escaped[length] = '\0';
    return error_within(err, "/%s", escaped);
}

bool json_is_non_finite(const json_t *value)
{
    const char *text = json_string_value(value);
    return text && (strcmp(text, "NaN") == 0 || strcmp(text + (*text == '-'), "Infinity") == 0);
}

const char *json_type_text(const json_t *value)
{
    static const char *const texts[] = {
        [JSON_OBJECT] = "an object", [JSON_ARRAY] = "an array", [JSON_STRING] = "a string",
        [JSON_INTEGER] = "a number", [JSON_REAL] = "a number",  [JSON_TRUE] = "a boolean",
        [JSON_FALSE] = "a boolean",  [JSON_NULL] = "null",
    };
    if (json_is_non_finite(value))
        return json_string_value(value);
    return value ? texts[json_typeof(value)] : "nothing";
}
