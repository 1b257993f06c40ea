/* Checks JSON's grammar. One recursive walk checks a whole text, and later measures values in
 * it. */
#include "proto/json/outline.h"

#include <stdlib.h>

#define TRAILING_COMMA "JSON allows no comma before the closing bracket"

enum {
    LONG_ARRAY_BYTES = 4096, /* A shorter one is walked again whenever it is stepped over. */
    STACK_DEPTH = 2048,      /* Bounds the recursion where no limit does. */
};

struct walk {
    struct json_token token;
    const struct json_outline *outline;
    struct json_outline *making; /* The same outline, or NULL once that is made. */
    size_t depth, value_count, max_values;
    struct error *err;
};

static enum status refuse(const struct walk *walk, const char *reason)
{
    return json_token_refuse(&walk->token, walk->outline->text, reason, walk->err);
}

static int compare_starts(const void *a, const void *b)
{
    const char *left = ((const struct json_span *)a)->start;
    const char *right = ((const struct json_span *)b)->start;
    return (left > right) - (left < right);
}

static enum status add_long_array(struct json_outline *outline, const struct json_span *array,
                                  struct error *err)
{
    size_t count = outline->long_array_count;
    if ((count & (count - 1)) == 0) { /* The room doubles at each power of two. */
        struct json_span *grown =
            reallocarray(outline->long_arrays, count ? 2 * count : 1, sizeof *grown);
        if (!grown)
            return error_set(err, STATUS_OUT_OF_MEMORY, "no memory for %zu JSON arrays", count);
        outline->long_arrays = grown;
    }
    outline->long_arrays[outline->long_array_count++] = *array;
    return STATUS_OK;
}

static bool step_over_long_array(struct walk *walk, struct json_span *span)
{
    const struct json_outline *outline = walk->outline;
    if (walk->making || outline->long_array_count == 0)
        return false;
    const struct json_span *known = bsearch(span, outline->long_arrays, outline->long_array_count,
                                            sizeof *known, compare_starts);
    if (known) {
        *span = *known;
        walk->token.end = known->end;
        walk->value_count += known->value_count - 1;
    }
    return known;
}

/* Counts the value that the current token starts. */
static inline enum status count_value(struct walk *walk)
{
    if (walk->token.kind > JSON_TOKEN_OBJECT)
        return refuse(walk, "unexpected token");
    if (++walk->value_count > walk->max_values)
        return error_set(walk->err, STATUS_TOO_LARGE,
                         "the JSON holds more than the limit of %zu values; upload large "
                         "arrays as .npy or raw bytes, or send fewer jobs at once",
                         walk->max_values);
    return STATUS_OK;
}

/* NOLINTBEGIN(misc-no-recursion): the depth is limited. */
static enum status walk_container(struct walk *walk, struct json_span *span);

static inline enum status walk_child(struct walk *walk, struct json_span *parent)
{
    TRY(count_value(walk));
    parent->kinds |= 1U << walk->token.kind;
    if (walk->token.kind < JSON_TOKEN_ARRAY)
        return STATUS_OK;
    struct json_span child;
    TRY(walk_container(walk, &child));
    parent->kinds |= child.kinds;
    return STATUS_OK;
}

static enum status walk_items(struct walk *walk, struct json_span *array)
{
    struct json_token *token = &walk->token;
    if (json_token_next(token) == JSON_TOKEN_ARRAY_END)
        return STATUS_OK;
    for (; token->kind != JSON_TOKEN_END; json_token_next(token)) {
        if (token->kind == JSON_TOKEN_ARRAY_END)
            return refuse(walk, TRAILING_COMMA);
        TRY(walk_child(walk, array));
        array->item_count++;
        if (!json_token_skip_comma(token))
            break;
    }
    return token->kind == JSON_TOKEN_ARRAY_END ? STATUS_OK : refuse(walk, "']' expected");
}

static enum status walk_members(struct walk *walk, struct json_span *object)
{
    struct json_token *token = &walk->token;
    if (json_token_next(token) == JSON_TOKEN_OBJECT_END)
        return STATUS_OK;
    for (;; json_token_next(token)) {
        if (token->kind == JSON_TOKEN_OBJECT_END)
            return refuse(walk, TRAILING_COMMA);
        if (token->kind != JSON_TOKEN_STRING)
            return refuse(walk, "string or '}' expected");
        if (json_token_next(token) != JSON_TOKEN_COLON)
            return refuse(walk, "':' expected");
        json_token_next(token);
        TRY(walk_child(walk, object));
        if (!json_token_skip_comma(token))
            return token->kind == JSON_TOKEN_OBJECT_END ? STATUS_OK : refuse(walk, "'}' expected");
    }
}

/* The current token opens it, and has been counted. */
static enum status walk_container(struct walk *walk, struct json_span *span)
{
    bool is_array = walk->token.kind == JSON_TOKEN_ARRAY;
    *span = (struct json_span){.start = walk->token.start, .kinds = 1U << walk->token.kind};
    if (is_array && step_over_long_array(walk, span))
        return STATUS_OK;
    size_t max_depth = walk->outline->limits.max_depth, before = walk->value_count - 1;
    if (max_depth && walk->depth == max_depth)
        return error_set(walk->err, STATUS_TOO_LARGE,
                         "the JSON is nested deeper than the limit of %zu levels; flatten it",
                         max_depth);
    if (walk->depth == STACK_DEPTH)
        return refuse(walk, "maximum parsing depth reached");

    walk->depth++;
    TRY(is_array ? walk_items(walk, span) : walk_members(walk, span));
    walk->depth--;
    span->end = walk->token.end;
    span->value_count = walk->value_count - before;
    if (is_array && walk->making && json_span_size(span) >= LONG_ARRAY_BYTES)
        return add_long_array(walk->making, span, walk->err);
    return STATUS_OK;
}
/* NOLINTEND(misc-no-recursion) */

static enum status walk_value(struct walk *walk, struct json_span *out)
{
    const struct json_token *token = &walk->token;
    json_token_next(&walk->token);
    TRY(count_value(walk));
    if (token->kind >= JSON_TOKEN_ARRAY)
        return walk_container(walk, out);
    *out = (struct json_span){
        .start = token->start, .end = token->end, .value_count = 1, .kinds = 1U << token->kind};
    return STATUS_OK;
}

static enum status walk_text(struct json_outline *outline, size_t size, struct error *err)
{
    if (size == 0)
        return error_set(err, STATUS_BAD_REQUEST, "expected JSON, but the text is empty");
    size_t max_values = outline->limits.max_values;
    struct walk walk = {.token = {.end = outline->text, .limit = outline->text + size},
                        .outline = outline,
                        .making = outline,
                        .max_values = max_values ? max_values : SIZE_MAX,
                        .err = err};
    TRY(walk_value(&walk, &outline->root));
    if (json_token_next(&walk.token) != JSON_TOKEN_END)
        return refuse(&walk, "end of file expected");
    if (outline->long_array_count > 0)
        qsort(outline->long_arrays, outline->long_array_count, sizeof *outline->long_arrays,
              compare_starts);
    return STATUS_OK;
}

enum status json_outline_make(const char *text, size_t size, struct json_limits limits,
                              struct json_outline *out, struct error *err)
{
    *out = (struct json_outline){.text = text, .limits = limits};
    enum status status = walk_text(out, size, err);
    if (status != STATUS_OK)
        json_outline_free(out);
    return status;
}

void json_outline_free(struct json_outline *outline)
{
    free(outline->long_arrays);
    *outline = (struct json_outline){0};
}

struct json_span json_outline_span(const struct json_outline *outline, const char *start)
{
    struct error never;
    struct walk walk = {.token = {.end = start, .limit = outline->root.end},
                        .outline = outline,
                        .max_values = SIZE_MAX,
                        .err = &never};
    struct json_span span = {0};
    enum status status = walk_value(&walk, &span);
    (void)status; /* It cannot fail, since the same walk has passed over this text before. */
    return span;
}

bool json_outline_next_item(const struct json_outline *outline, const struct json_span *array,
                            struct json_span *item)
{
    struct json_token token = {.end = item->end ? item->end : array->start + 1,
                               .limit = array->end};
    if (item->end ? !json_token_skip_comma(&token) : array->item_count == 0)
        return false;
    *item = json_outline_span(outline, token.end);
    return true;
}
