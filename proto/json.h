/* JSON documents: the one way to load them, and helpers for reading and writing their parts. */
#pragma once

#include <jansson.h>

#include "proto/dtype.h"
#include "proto/text.h"

/* Zero means no limit. */
struct json_limits {
    size_t max_values; /* Arrays and objects count too; keys do not. */
    size_t max_depth;  /* 1 allows [1], but not [[1]]. */
};

/* A zeroed one is empty. Any number of threads may read it. */
struct json_document {
    json_t *root; /* No string or key in it holds a NUL. Leave the tree as it is. */

    /* Private. jansson holds an integer beyond int64 as a rounded real and -0 as 0, so their true
     * values are kept here, beside the tree, for json_document_number. */
    struct json_exact *exact;
    size_t exact_count;
};

/* Takes any top-level value, after an optional BOM. The bytes need no NUL and are not kept. Fails
 * with STATUS_TOO_LARGE, before the tree takes any memory; with STATUS_BAD_REQUEST, giving the line
 * and column, for a duplicate key too; or with STATUS_OUT_OF_MEMORY. *out is then empty. */
MUST_USE enum status json_document_load(const void *bytes, size_t size, struct json_limits limits,
                                        struct json_document *out, struct error *err);
void json_document_free(struct json_document *document);

struct json_span {
    const char *chars;
    size_t size;
};

struct json_items {
    struct json_span *items; /* From malloc, and the caller's to free. They point into the text. */
    size_t count;
    bool is_array;
};

/* Cuts an array into its items' texts without parsing them, and holds it against the limits. The
 * array is sound if each item loads. Any other text, sound or not, is given back as the one item.
 */
MUST_USE enum status json_split(const char *chars, size_t size, struct json_limits limits,
                                struct json_items *out, struct error *err);

/* Fails as loading the whole text would, given its items, but builds the tree of only one sound
 * item at a time. */
MUST_USE enum status json_items_check(const char *chars, size_t size,
                                      const struct json_items *items, struct error *err);

/* How many objects stand in the arrays that are under `key`, at any of the first 64 levels, or in
 * the outermost array if that is NULL. It parses nothing, so it misses a key with escapes in it. */
size_t json_count_listed(struct json_span text, const char *key);

/* A number as it was written. */
struct json_number {
    enum dtype dtype; /* I64; U64 if only that holds it; F64 for all else, -0 included. */
    union {
        int64_t i64;
        uint64_t u64;
        double f64;
    } as;
};

/* False unless `value`, a part of the document, is a number. */
bool json_document_number(const struct json_document *document, const json_t *value,
                          struct json_number *out);

/* Appends a part of the document as JSON that loads as the same values. json_dumps would round an
 * integer beyond int64, and drop the sign of -0. */
void json_document_write(struct text *out, const struct json_document *document,
                         const json_t *value);

/* Fails with STATUS_BAD_REQUEST at the object's first key that is not known, naming it and the
 * nearest known one. The error's pointer is that key's. */
MUST_USE enum status json_keys_check(const json_t *object, const char *const *known, size_t count,
                                     struct error *err);

/* error_within for a key of the user's choosing, which it escapes. */
MUST_USE enum status json_error_within_key(struct error *err, const char *key);

/* For messages: "an array", "a string", "null". */
const char *json_type_text(const json_t *value);

/* Appends it in the fewest digits that read back the same, and never as an integer: 2.0, "NaN". */
void json_append_real(struct text *out, double real);

/* Appends the string in quotes, escaped. Bytes that are not UTF-8 become '?'. */
void json_append_string(struct text *out, const char *string);
