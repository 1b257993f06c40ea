/* Reads the tokens of nested JSON arrays straight into typed memory. One pass finds the shape and
 * stores the elements. It is repeated only if the values turn out to need another dtype. */
#include "proto/formats/tensor_nested.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "proto/tensor/dtype_default.h"
#include "proto/text/text.h"

enum { QUOTED_BYTES = 64 };

struct nested_pass {
    /* What to do. */
    enum dtype dtype;
    struct dtype_default *choice; /* If set, it sees every number, to choose a default dtype. */
    bool keeps_numerals;          /* Also store each number exactly, after the elements. */

    struct json_token token;
    size_t element_size;
    bool has_extent[SHAPE_MAX_RANK]; /* An axis takes its extent from its first array. */

    /* What came of it. */
    struct tensor tensor;
    struct numeral *numerals;
    size_t count;
    uint64_t null_count;
    bool needs_numerals;      /* An f64 cannot stand in for some number. */
    struct json_token misfit; /* The first value that the dtype does not hold; or zeroed. */
};

static int quoted_length(const char *start, const char *end)
{
    return (int)(end - start < QUOTED_BYTES ? end - start : QUOTED_BYTES);
}

static const char *kind_text(enum json_token_kind kind)
{
    return kind == JSON_TOKEN_BOOLEAN  ? "a boolean"
           : kind == JSON_TOKEN_NULL   ? "null"
           : kind == JSON_TOKEN_STRING ? "a string"
           : kind == JSON_TOKEN_OBJECT ? "an object"
                                       : "a number";
}

static enum status read_string(const struct json_token *string, struct numeral *out,
                               struct error *err)
{
    const char *start = string->start + 1, *end = string->end - 1;
    struct json_token word = {.end = start, .limit = end};
    if (json_token_next(&word) != JSON_TOKEN_NON_FINITE || word.start != start || word.end != end)
        return error_set(err, STATUS_BAD_REQUEST,
                         "\"%.*s\" is not a number; only \"NaN\", \"Infinity\" and \"-Infinity\" "
                         "are written as strings",
                         quoted_length(start, end), start);
    *out = json_token_numeral(&word);
    return STATUS_OK;
}

/* For a token that is not a number. */
static enum status read_other(struct nested_pass *pass, struct numeral *out, struct error *err)
{
    switch (pass->token.kind) {
    case JSON_TOKEN_BOOLEAN:
        *out = numeral_from_u64(*pass->token.start == 't');
        return STATUS_OK;
    case JSON_TOKEN_NULL:
        *out = (struct numeral){.nearest = NAN};
        pass->null_count++;
        return STATUS_OK;
    case JSON_TOKEN_STRING:
        return read_string(&pass->token, out, err);
    case JSON_TOKEN_ARRAY:
        return error_set(err, STATUS_SHAPE_MISMATCH,
                         "the nesting is ragged: here is an array, but the first item at this "
                         "depth is a single value; nest all values equally deep");
    default:
        return error_set(err, STATUS_BAD_REQUEST,
                         "expected a number, a boolean or an array of them, not an object");
    }
}

static inline enum status read_element(struct nested_pass *pass, struct error *err)
{
    struct numeral numeral;
    if (pass->token.kind <= JSON_TOKEN_NON_FINITE)
        numeral = json_token_numeral(&pass->token);
    else
        TRY(read_other(pass, &numeral, err));

    char *element = (char *)pass->tensor.data + pass->count * pass->element_size;
    if (!numeral_store(&numeral, pass->dtype, element) && !pass->misfit.start)
        pass->misfit = pass->token;
    if (pass->choice)
        dtype_default_add(pass->choice, &numeral);
    if (pass->numerals)
        pass->numerals[pass->count] = numeral;
    else if (pass->dtype == DTYPE_F64)
        pass->needs_numerals |= !numeral_is_like_nearest(&numeral);
    pass->count++;
    return STATUS_OK;
}

static enum status check_extent(struct nested_pass *pass, unsigned axis, uint64_t length,
                                struct error *err)
{
    uint64_t *extent = &pass->tensor.type.shape.dims[axis];
    if (pass->has_extent[axis] && length != *extent)
        return error_set(err, STATUS_SHAPE_MISMATCH,
                         "the nesting is ragged: this array has length %" PRIu64
                         ", but the first at this depth has %" PRIu64
                         "; make all rows equally long",
                         length, *extent);
    pass->has_extent[axis] = true;
    *extent = length;
    return STATUS_OK;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the rank. */
static enum status read_axis(struct nested_pass *pass, unsigned axis, struct error *err)
{
    struct json_token *token = &pass->token;
    const struct shape *shape = &pass->tensor.type.shape;
    if (token->kind != JSON_TOKEN_ARRAY)
        return error_set(err, STATUS_SHAPE_MISMATCH,
                         "the nesting is ragged: here is %s, but the first item at this depth is "
                         "an array of %" PRIu64 "; nest all values equally deep",
                         kind_text(token->kind), shape->dims[axis]);
    uint64_t length = 0;
    while (json_token_next(token) != JSON_TOKEN_ARRAY_END) {
        enum status status =
            axis + 1 == shape->rank ? read_element(pass, err) : read_axis(pass, axis + 1, err);
        if (status != STATUS_OK)
            return error_within(err, "/%" PRIu64, length);
        length++;
        if (!json_token_skip_comma(token))
            break;
    }
    return check_extent(pass, axis, length, err);
}

static enum status read_nest(struct nested_pass *pass, const struct json_span *text,
                             struct error *err)
{
    pass->token = (struct json_token){.end = text->start, .limit = text->end};
    for (struct json_token first = pass->token; json_token_next(&first) == JSON_TOKEN_ARRAY;)
        TRY(shape_append(&pass->tensor.type.shape, 0, err));
    json_token_next(&pass->token);
    return pass->tensor.type.shape.rank ? read_axis(pass, 0, err) : read_element(pass, err);
}

/* Replaces an earlier pass. The caller frees pass->tensor.data, on failure too. */
static enum status run_pass(struct nested_pass *pass, struct nested_pass wanted,
                            const struct json_span *text, struct error *err)
{
    free(pass->tensor.data);
    *pass = wanted;
    pass->element_size = dtype_size(pass->dtype);
    size_t element_bytes = text->value_count * pass->element_size;
    size_t size =
        element_bytes + (pass->keeps_numerals ? text->value_count * sizeof(struct numeral) : 0);
    pass->tensor = (struct tensor){.type.dtype = pass->dtype, .data = malloc(size)};
    if (!pass->tensor.data)
        return error_set(err, STATUS_OUT_OF_MEMORY, "no memory for a tensor of %s",
                         size_text(size).chars);
    if (pass->keeps_numerals)
        pass->tensor.numerals = pass->numerals =
            (void *)((char *)pass->tensor.data + element_bytes);
    return read_nest(pass, text, err);
}

static enum status refuse_misfit(const struct nested_pass *pass, struct error *err)
{
    const struct json_token *token = &pass->misfit;
    if (token->kind == JSON_TOKEN_NULL)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "null is a missing value, which %s cannot hold; fill it in, or use a "
                         "float dtype, in which it is NaN",
                         dtype_name(pass->dtype));
    bool quoted = token->kind == JSON_TOKEN_STRING;
    const char *start = token->start + quoted, *end = token->end - quoted;
    return numeral_refuse(phrase("%.*s", quoted_length(start, end), start).chars, pass->dtype, err);
}

static enum status conclude(struct nested_pass *pass, enum status status, struct tensor *out,
                            struct error *err)
{
    if (status == STATUS_OK && pass->misfit.start)
        status = refuse_misfit(pass, err);
    if (status == STATUS_OK)
        *out = pass->tensor;
    else
        free(pass->tensor.data);
    return status;
}

static enum status read_default(struct nested_pass *pass, const struct json_span *text,
                                struct error *err)
{
    struct dtype_default choice = {0};
    enum dtype dtype = DTYPE_F32;
    TRY(run_pass(pass, (struct nested_pass){.dtype = dtype, .choice = &choice}, text, err));
    pass->choice = NULL;
    TRY(dtype_default_choose(&choice, &dtype, err));
    return dtype == DTYPE_F32 ? STATUS_OK
                              : run_pass(pass, (struct nested_pass){.dtype = dtype}, text, err);
}

enum status tensor_nested_read(const struct json_span *text, enum dtype dtype, struct tensor *out,
                               uint64_t *null_count, struct error *err)
{
    struct nested_pass pass = {0};
    enum status status = dtype == DTYPE_NONE
                             ? read_default(&pass, text, err)
                             : run_pass(&pass, (struct nested_pass){.dtype = dtype}, text, err);
    *null_count = pass.null_count;
    return conclude(&pass, status, out, err);
}

bool tensor_nested_is_bool(const struct json_span *text)
{
    return (text->kinds & ~(1U << JSON_TOKEN_ARRAY)) == 1U << JSON_TOKEN_BOOLEAN;
}

/* Tries bool, i64, u64 and f64 in turn, and stops at the first that holds every value. */
static enum status hold(struct nested_pass *pass, const struct json_span *text, struct error *err)
{
    const unsigned integral =
        1U << JSON_TOKEN_ARRAY | 1U << JSON_TOKEN_BOOLEAN | 1U << JSON_TOKEN_INTEGER;
    if (tensor_nested_is_bool(text))
        return run_pass(pass, (struct nested_pass){.dtype = DTYPE_BOOL}, text, err);
    static const enum dtype integers[] = {DTYPE_I64, DTYPE_U64};
    for (size_t i = 0; !(text->kinds & ~integral) && i < COUNT_OF(integers); i++) {
        TRY(run_pass(pass, (struct nested_pass){.dtype = integers[i]}, text, err));
        if (!pass->misfit.start)
            return STATUS_OK;
    }
    TRY(run_pass(pass, (struct nested_pass){.dtype = DTYPE_F64}, text, err));
    if (!pass->needs_numerals)
        return STATUS_OK;
    TRY(run_pass(pass, (struct nested_pass){.dtype = DTYPE_F64, .keeps_numerals = true}, text,
                 err));

    /* Whole numbers that f64 would change are integers, even if some are written with a point. */
    enum dtype dtype = DTYPE_NONE;
    struct error ignored;
    if (tensor_default_dtype(&pass->tensor, &dtype, &ignored) != STATUS_OK ||
        dtype_kind(dtype) == DTYPE_KIND_FLOAT)
        return STATUS_OK;
    return run_pass(pass, (struct nested_pass){.dtype = dtype}, text, err);
}

enum status tensor_nested_hold(const struct json_span *text, struct tensor *out, struct error *err)
{
    struct nested_pass pass = {0};
    return conclude(&pass, hold(&pass, text, err), out, err);
}
