/* The pass over a JSON text that comes before jansson's. */
#include "proto/json_scan.h"

#include <stdlib.h>
#include <string.h>

struct scan {
    const char *chars;
    size_t size;
    size_t at;
    size_t depth;
    size_t value_count;
    struct json_document *document;
};

/* Counts as jansson does: from 1, and columns in characters. */
static enum status refuse(const struct scan *scan, size_t offset, const char *reason,
                          struct error *err)
{
    size_t line = 1;
    size_t column = 1;
    for (size_t i = 0; i < offset; i++) {
        line += scan->chars[i] == '\n';
        column = scan->chars[i] == '\n' ? 1 : column + ((scan->chars[i] & 0xc0) != 0x80);
    }
    return error_set(err, STATUS_BAD_REQUEST, "invalid JSON at line %zu, column %zu: %s", line,
                     column, reason);
}

size_t json_bom_size(const char *chars, size_t size)
{
    static const char bom[] = "\xef\xbb\xbf";
    return size >= strlen(bom) && memcmp(chars, bom, strlen(bom)) == 0 ? strlen(bom) : 0;
}

bool json_is_space(char c)
{
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

static bool ends_word(char c)
{
    return json_is_space(c) || c == ',' || c == ':' || c == '"' || c == '[' || c == ']' ||
           c == '{' || c == '}';
}

static bool word_is(const char *word, size_t length, const char *string)
{
    return length == strlen(string) && memcmp(word, string, length) == 0;
}

static bool is_non_finite(const char *word, size_t length)
{
    return word_is(word, length, "NaN") || word_is(word, length, "Infinity") ||
           word_is(word, length, "nan") || word_is(word, length, "inf");
}

static bool is_awkward_integer(const char *digits, size_t length, bool negative)
{
    const char *limit = negative ? "9223372036854775808" : "9223372036854775807";
    if (length < strlen(limit))
        return negative && word_is(digits, length, "0");
    for (size_t i = 0; i < length; i++) {
        if (digits[i] < '0' || digits[i] > '9')
            return false;
    }
    return length > strlen(limit) || memcmp(digits, limit, length) > 0;
}

static enum status list_integer(struct scan *scan, size_t start, struct error *err)
{
    struct json_document *document = scan->document;
    size_t count = document->exact_count;
    bool full = (count & (count - 1)) == 0; /* The room doubles at each power of two. */
    if (full) {
        struct json_exact *grown =
            reallocarray(document->exact, count ? 2 * count : 1, sizeof *grown);
        if (!grown)
            return error_set(err, STATUS_OUT_OF_MEMORY, "no memory for %zu JSON numbers", count);
        document->exact = grown;
    }
    document->exact[document->exact_count++] =
        (struct json_exact){.start = start, .end = scan->at, .index = scan->value_count};
    return STATUS_OK;
}

/* A number, true, false, null, or something that jansson will refuse. */
static enum status scan_word(struct scan *scan, size_t start, struct error *err)
{
    while (scan->at < scan->size && !ends_word(scan->chars[scan->at]))
        scan->at++;
    bool negative = scan->chars[start] == '-';
    const char *word = scan->chars + start + negative;
    size_t length = scan->at - start - negative;
    if (is_non_finite(word, length))
        return refuse(scan, start,
                      "JSON has no bare NaN or infinity; write the string \"NaN\", \"Infinity\" "
                      "or \"-Infinity\"",
                      err);
    if (is_awkward_integer(word, length, negative))
        TRY(list_integer(scan, start, err));
    scan->value_count++;
    return STATUS_OK;
}

static void scan_string(struct scan *scan)
{
    while (scan->at < scan->size && scan->chars[scan->at] != '"')
        scan->at += scan->chars[scan->at] == '\\' ? 2 : 1;
    scan->at++;
    while (scan->at < scan->size && json_is_space(scan->chars[scan->at]))
        scan->at++;
    bool is_key = scan->at < scan->size && scan->chars[scan->at] == ':';
    scan->value_count += !is_key;
}

static enum status scan_token(struct scan *scan, struct error *err)
{
    char first = scan->chars[scan->at++];
    if (first == '"') {
        scan_string(scan);
    } else if (first == '[' || first == '{') {
        scan->depth++;
        scan->value_count++;
    } else if (first == ']' || first == '}') {
        scan->depth -= scan->depth > 0;
    } else if (!ends_word(first)) {
        return scan_word(scan, scan->at - 1, err);
    }
    return STATUS_OK;
}

enum status json_scan(const char *chars, size_t size, struct json_limits limits,
                      struct json_document *document, struct error *err)
{
    struct scan scan = {.chars = chars, .size = size, .document = document};

    /* Not left to jansson, which overlooks a NUL that follows a number. */
    const char *nul = memchr(chars, '\0', size);
    if (nul)
        return refuse(&scan, (size_t)(nul - chars),
                      "a NUL byte, as in binary data or UTF-16; send text in UTF-8", err);

    while (scan.at < size) {
        TRY(scan_token(&scan, err));
        if (limits.max_depth && scan.depth > limits.max_depth)
            return error_set(err, STATUS_TOO_LARGE,
                             "the JSON is nested deeper than the limit of %zu levels; flatten it",
                             limits.max_depth);
        if (limits.max_values && scan.value_count > limits.max_values)
            return error_set(err, STATUS_TOO_LARGE,
                             "the JSON holds more than the limit of %zu values; upload large "
                             "arrays as .npy or raw bytes, or send fewer jobs at once",
                             limits.max_values);
    }
    return STATUS_OK;
}
