/* Loads a JSON document, with every number exact. */
#include "proto/json.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "proto/c_locale.h"
#include "proto/json_scan.h"

static enum status parse(const char *chars, size_t size, json_t **out, struct error *err)
{
    json_error_t error;
    *out = json_loadb(chars, size, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &error);
    if (*out)
        return STATUS_OK;
    /* When an allocation fails, jansson mostly gives no reason. */
    if (error.text[0] == '\0' || json_error_code(&error) == json_error_out_of_memory)
        return error_set(err, STATUS_OUT_OF_MEMORY, "no memory to parse %s of JSON",
                         size_text(size).chars);
    bool has_nul = json_error_code(&error) == json_error_null_character;
    return error_set(err, STATUS_BAD_REQUEST, "invalid JSON at line %d, column %d: %s", error.line,
                     error.column, has_nul ? "a string may not hold \\u0000" : error.text);
}

static struct json_number read_integer(const char *literal)
{
    if (literal[0] != '-') {
        errno = 0;
        uint64_t value = strtoull(literal, NULL, 10);
        if (errno == 0)
            return (struct json_number){.dtype = DTYPE_U64, .as.u64 = value};
    }
    return (struct json_number){.dtype = DTYPE_F64, .as.f64 = strtod(literal, NULL)};
}

/* Reads an integer from the text, then leaves in its place what jansson accepts: a real of about
 * its size and of the same length, so that the columns in messages stay true. */
static void take_integer(struct json_exact *exact, char *chars)
{
    exact->number = read_integer(chars + exact->start);
    if (exact->end - exact->start > strlen("-0")) {
        chars[exact->end - 2] = 'e';
        chars[exact->end - 1] = '2';
    }
}

struct walk {
    struct json_exact *next, *end;
    size_t index;
};

/* Visits values in the order of the text, which jansson keeps, to find each listed integer's. */
static void find_values(struct walk *walk, json_t *value)
{
    if (walk->next == walk->end)
        return;
    if (walk->next->index == walk->index++)
        (walk->next++)->value = value;
    for (size_t i = 0; i < json_array_size(value); i++)
        find_values(walk, json_array_get(value, i));
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        find_values(walk, json_object_iter_value(at));
}

static int compare_addresses(const void *a, const void *b)
{
    uintptr_t left = (uintptr_t)((const struct json_exact *)a)->value;
    uintptr_t right = (uintptr_t)((const struct json_exact *)b)->value;
    return (left > right) - (left < right);
}

static enum status parse_with_exact(const char *chars, size_t size, struct json_document *document,
                                    struct error *err)
{
    char *copy = strndup(chars, size);
    if (!copy)
        return error_set(err, STATUS_OUT_OF_MEMORY, "no memory to copy %s of JSON",
                         size_text(size).chars);
    for (size_t i = 0; i < document->exact_count; i++)
        take_integer(&document->exact[i], copy);
    enum status status = parse(copy, size, &document->root, err);
    free(copy);
    TRY(status);

    struct walk walk = {.next = document->exact, .end = document->exact + document->exact_count};
    find_values(&walk, document->root);
    qsort(document->exact, document->exact_count, sizeof *document->exact, compare_addresses);
    return STATUS_OK;
}

static enum status load(const char *chars, size_t size, struct json_limits limits,
                        struct json_document *document, struct error *err)
{
    size_t bom = json_bom_size(chars, size);
    chars += bom;
    size -= bom;
    if (size == 0)
        return error_set(err, STATUS_BAD_REQUEST, "expected JSON, but the text is empty");
    TRY(json_scan(chars, size, limits, document, err));
    return document->exact_count > 0 ? parse_with_exact(chars, size, document, err)
                                     : parse(chars, size, &document->root, err);
}

enum status json_document_load(const void *bytes, size_t size, struct json_limits limits,
                               struct json_document *out, struct error *err)
{
    *out = (struct json_document){0};
    locale_t previous = c_locale_enter();
    enum status status = load(bytes, size, limits, out, err);
    c_locale_leave(previous);
    if (status != STATUS_OK)
        json_document_free(out);
    return status;
}

void json_document_free(struct json_document *document)
{
    json_decref(document->root);
    free(document->exact);
    *document = (struct json_document){0};
}

bool json_document_number(const struct json_document *document, const json_t *value,
                          struct json_number *out)
{
    const struct json_exact *exact = NULL;
    if (document->exact_count > 0)
        exact = bsearch(&(struct json_exact){.value = value}, document->exact,
                        document->exact_count, sizeof *exact, compare_addresses);
    if (exact)
        *out = exact->number;
    else if (json_is_integer(value))
        *out = (struct json_number){.dtype = DTYPE_I64, .as.i64 = json_integer_value(value)};
    else if (json_is_real(value))
        *out = (struct json_number){.dtype = DTYPE_F64, .as.f64 = json_real_value(value)};
    else
        return false;
    return true;
}
