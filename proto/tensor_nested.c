/* The elements of nested JSON arrays. */
#include "proto/tensor_nested.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool read_non_finite(const char *string, double *out)
{
    *out = string[0] == 'N' ? NAN : string[0] == 'I' ? INFINITY : -INFINITY;
    return strcmp(string, "NaN") == 0 || strcmp(string, "Infinity") == 0 ||
           strcmp(string, "-Infinity") == 0;
}

/* Gives a boolean as 0 or 1. */
static enum status read_element(const struct json_document *document, const json_t *value,
                                struct json_number *out, struct error *err)
{
    if (json_document_number(document, value, out))
        return STATUS_OK;
    *out = (struct json_number){.dtype = DTYPE_I64, .as.i64 = json_is_true(value)};
    if (json_is_boolean(value))
        return STATUS_OK;
    if (!json_is_string(value))
        return error_set(err, STATUS_BAD_REQUEST,
                         "expected a number, a boolean or an array of them, not %s",
                         json_type_text(value));
    out->dtype = DTYPE_F64;
    if (read_non_finite(json_string_value(value), &out->as.f64))
        return STATUS_OK;
    return error_set(err, STATUS_BAD_REQUEST,
                     "\"%.64s\" is not a number; only \"NaN\", \"Infinity\" and \"-Infinity\" are "
                     "written as strings",
                     json_string_value(value));
}

struct survey {
    const struct json_document *document;
    struct shape shape; /* Going by the first item at each level. */
    bool has_boolean, has_number, has_negative, has_u64, has_f64;
};

static enum status survey_element(struct survey *survey, const json_t *value, struct error *err)
{
    if (json_is_array(value))
        return error_set(err, STATUS_SHAPE_MISMATCH,
                         "the nesting is ragged: here is an array, but the first item at this "
                         "depth is a single value; nest all values equally deep");
    struct json_number number;
    TRY(read_element(survey->document, value, &number, err));
    survey->has_boolean |= json_is_boolean(value);
    survey->has_number |= !json_is_boolean(value);
    survey->has_negative |= number.dtype == DTYPE_I64 && number.as.i64 < 0;
    survey->has_u64 |= number.dtype == DTYPE_U64;
    survey->has_f64 |= number.dtype == DTYPE_F64;
    return STATUS_OK;
}

static enum status survey_axis(struct survey *survey, const json_t *value, unsigned axis,
                               struct error *err)
{
    if (axis == survey->shape.rank)
        return survey_element(survey, value, err);
    uint64_t extent = survey->shape.dims[axis];
    if (!json_is_array(value))
        return error_set(err, STATUS_SHAPE_MISMATCH,
                         "the nesting is ragged: here is %s, but the first item at this depth is "
                         "an array of %" PRIu64 "; nest all values equally deep",
                         json_type_text(value), extent);
    if (json_array_size(value) != extent)
        return error_set(err, STATUS_SHAPE_MISMATCH,
                         "the nesting is ragged: this array has length %zu, but the first at this "
                         "depth has %" PRIu64 "; make all rows equally long",
                         json_array_size(value), extent);
    for (size_t i = 0; i < extent; i++) {
        if (survey_axis(survey, json_array_get(value, i), axis + 1, err) != STATUS_OK)
            return error_within(err, "/%zu", i);
    }
    return STATUS_OK;
}

static enum dtype survey_dtype(const struct survey *survey)
{
    if (survey->has_f64 || (survey->has_u64 && survey->has_negative))
        return DTYPE_F64;
    if (survey->has_u64)
        return DTYPE_U64;
    return survey->has_boolean && !survey->has_number ? DTYPE_BOOL : DTYPE_I64;
}

enum status tensor_nested_survey(const struct json_document *document, const json_t *value,
                                 struct array_type *out, struct error *err)
{
    struct survey survey = {.document = document};
    for (const json_t *first = value; json_is_array(first); first = json_array_get(first, 0))
        TRY(shape_append(&survey.shape, json_array_size(first), err));
    TRY(survey_axis(&survey, value, 0, err));
    *out = (struct array_type){survey_dtype(&survey), survey.shape};
    return STATUS_OK;
}

/* Elements are converted in runs of one dtype, so that none is rounded to suit its neighbours. */
struct filler {
    const struct json_document *document;
    enum dtype dtype;
    char *next;
    enum dtype run_dtype;
    size_t run_length;
    uint64_t run[128];
};

static enum status flush_run(struct filler *filler, struct error *err)
{
    struct tensor run = {{filler->run_dtype, {1, {filler->run_length}}}, filler->run};
    TRY(tensor_convert_exact(filler->next, filler->dtype, &run, err));
    filler->next += filler->run_length * dtype_size(filler->dtype);
    filler->run_length = 0;
    return STATUS_OK;
}

static enum status fill_element(struct filler *filler, const json_t *value, struct error *err)
{
    const int64_t exact_in_double = INT64_C(1) << 53;
    struct json_number number;
    TRY(read_element(filler->document, value, &number, err));
    /* This keeps [0, 0.5, 1, 1.5] in one run. */
    if (number.dtype == DTYPE_I64 && number.as.i64 >= -exact_in_double &&
        number.as.i64 <= exact_in_double)
        number = (struct json_number){.dtype = DTYPE_F64, .as.f64 = (double)number.as.i64};

    if (number.dtype != filler->run_dtype || filler->run_length == COUNT_OF(filler->run))
        TRY(flush_run(filler, err));
    filler->run_dtype = number.dtype;
    filler->run[filler->run_length++] = number.as.u64;
    return STATUS_OK;
}

static enum status fill(struct filler *filler, const json_t *value, struct error *err)
{
    if (!json_is_array(value))
        return fill_element(filler, value, err);
    for (size_t i = 0; i < json_array_size(value); i++)
        TRY(fill(filler, json_array_get(value, i), err));
    return STATUS_OK;
}

enum status tensor_nested_read(const struct json_document *document, const json_t *value,
                               struct tensor *out, struct error *err)
{
    size_t size = array_bytes(&out->type);
    char *data = malloc(size > 0 ? size : 1);
    if (!data)
        return error_set(err, STATUS_OUT_OF_MEMORY, "no memory for a tensor of %s",
                         size_text(size).chars);
    struct filler filler = {
        .document = document, .dtype = out->type.dtype, .next = data, .run_dtype = DTYPE_F64};
    if (fill(&filler, value, err) != STATUS_OK || flush_run(&filler, err) != STATUS_OK) {
        free(data);
        return err->status;
    }
    out->data = data;
    return STATUS_OK;
}
