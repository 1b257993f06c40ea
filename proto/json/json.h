/* JSON documents: the one way to load them, and helpers for reading their parts.
 * proto/json/writer.h writes JSON. */
#pragma once

#include <jansson.h>

#include "proto/json/outline.h"
#include "proto/text/text.h"

/* The most that a value takes in a tree, apart from the characters of its key and string. */
enum { JSON_TREE_BYTES_PER_VALUE = 448 };

/* A tree takes up to a hundred times the memory of its text, so arrays can be left out of it. Such
 * an array is empty in the tree, and is read from its json_document_span. */
enum json_deferral {
    JSON_DEFER_NONE,
    JSON_DEFER_DATA, /* Those under the key "data", which hold tensors' elements. */
    JSON_DEFER_ALL,
};

/* A zeroed one is empty. Any number of threads may read it. */
struct json_document {
    /* No string or key in it holds a NUL. NaN and the infinities are strings, and an integer beyond
     * int64 is a rounded real. Leave the tree as it is. */
    json_t *root;
    struct json_outline outline; /* Of the whole text, of which the root may be a part. */

    /* Private. */
    struct json_place *places;
    size_t place_count;
    size_t member_count, max_members;
    bool owns_outline;
    char *owned_text;
};

/* Builds the whole tree. The bytes need no NUL, and are copied. Fails as json_outline_make does,
 * for a duplicate key too. *out is then empty. */
MUST_USE enum status json_document_load(const void *bytes, size_t size, struct json_limits limits,
                                        struct json_document *out, struct error *err);
/* The same, for a text that outlives the document. */
MUST_USE enum status json_document_borrow(const char *text, size_t size, struct json_limits limits,
                                          enum json_deferral deferral, struct json_document *out,
                                          struct error *err);
/* The same, with all arrays deferred, for one value of an outline that outlives the document. Fails
 * with STATUS_TOO_LARGE if its objects have over `max_members` in all. So does visiting an item, if
 * its objects and those around it do. */
MUST_USE enum status json_document_open(const struct json_outline *outline,
                                        const struct json_span *value, size_t max_members,
                                        struct json_document *out, struct error *err);
void json_document_free(struct json_document *document);

/* Gives only a document's tree, which the caller may change and owns a reference to. It has no
 * limits, so it is for text that the program trusts. On failure *out is NULL. */
MUST_USE enum status json_tree_load(const char *text, size_t size, json_t **out, struct error *err);
/* The same for a string, when the reason for a failure does not matter. Returns NULL on failure,
 * and accepts NULL. */
json_t *json_tree_or_null(const char *text);

/* The text of `value`, a part of the document. */
struct json_span json_document_span(const struct json_document *document, const json_t *value);

/* Calls `visit` for each item of an array, deferred or not. The item is the root of a document of
 * its own, with all arrays deferred, which lasts for that call. Errors get the item's index. */
typedef enum status json_item_visitor(const struct json_document *item, size_t index, void *context,
                                      struct error *err);
MUST_USE enum status json_document_visit_items(const struct json_document *document,
                                               const json_t *array, json_item_visitor *visit,
                                               void *context, struct error *err);

/* Appends a part of the document as it was written. json_dumps would round large integers. */
void json_document_write(struct text *out, const struct json_document *document,
                         const json_t *value);

/* Whether it is one of the strings "NaN", "Infinity" and "-Infinity". Accepts NULL. */
bool json_is_non_finite(const json_t *value);

/* Fails with STATUS_BAD_REQUEST at the object's first key that is not known, naming it and the
 * nearest known one. The error's pointer is that key's. */
MUST_USE enum status json_keys_check(const json_t *object, const char *const *known, size_t count,
                                     struct error *err);

/* error_within for a key of the user's choosing, which it escapes. */
MUST_USE enum status json_error_within_key(struct error *err, const char *key);

/* For messages: "an array", "a string", "null". */
const char *json_type_text(const json_t *value);
