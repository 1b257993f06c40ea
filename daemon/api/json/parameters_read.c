/* Reads a program's parameters and its batch symbol. */
#include <inttypes.h>
#include <string.h>

#include "api/json/job_read.h"
#include "plan/call.h"
#include "proto/expr/words.h"

/* A call's arguments are found and converted one by one, on the loop thread. */
enum { MAX_PARAMETERS = 1024 };

static enum status check_not_constant(const char *word, struct error *err)
{
    if (word_constant(word).dtype == DTYPE_NONE)
        return STATUS_OK;
    return error_set(err, STATUS_INVALID_ARGUMENT,
                     "\"%s\" is a constant in expressions; choose another name", word);
}

static enum status read_shape(const struct reader *reader, const json_t *value,
                              struct integers *out, struct error *err)
{
    const struct integers *shape = NULL;
    TRY(field_read_extents(reader, value, &shape, err));
    *out = *shape;
    if (shape->count > SHAPE_MAX_RANK)
        return error_set(err, STATUS_INVALID_ARGUMENT, "there are %zu axes, and the limit is %d",
                         shape->count, SHAPE_MAX_RANK);
    struct shape fixed = {.rank = (unsigned)shape->count};
    for (size_t i = 0; i < shape->count; i++) {
        if (shape->items[i] < 0)
            return error_set(err, STATUS_INVALID_ARGUMENT,
                             "an extent is %" PRId64
                             ", and must be 0 or more; for one that varies, "
                             "write a symbol such as \"n\"",
                             shape->items[i]);
        if (shape->words && shape->words[i])
            TRY(check_not_constant(shape->words[i], err));
        fixed.dims[i] = shape->words && shape->words[i] ? 1 : (uint64_t)shape->items[i];
    }
    return shape_check(&fixed, err);
}

/* The program keeps only the converted default, which all of its calls borrow. */
static enum status read_default(const struct reader *reader, const json_t *value,
                                struct parameter *out, struct error *err)
{
    struct arena scratch = {0};
    struct reader passing = *reader;
    passing.arena = &scratch;
    const struct operand *operand = NULL;
    struct call_arg arg;
    enum status status = field_read_operand(&passing, value, &operand, err);
    if (status == STATUS_OK)
        status = call_convert(out, operand, &scratch, &arg, err);
    if (status == STATUS_OK) {
        arg = call_arg_keep(&arg, reader->arena);
        arg.borrowed = true;
        out->fallback = arena_copy(reader->arena, &arg, sizeof arg);
    }
    arena_free(&scratch);
    return status;
}

static enum status read_parameter(const struct reader *reader, const json_t *value,
                                  struct parameter *out, struct error *err)
{
    static const char *const keys[] = {"dtype", "shape", "default", "output"};
    if (!json_is_object(value))
        return field_refuse(value, "an object such as {\"dtype\":\"f32\",\"shape\":[\"n\",3]}",
                            err);
    TRY(json_keys_check(value, keys, COUNT_OF(keys), err));
    const json_t *dtype = field_get(value, "dtype"), *shape = field_get(value, "shape");
    const json_t *fallback = field_get(value, "default");
    const json_t *output = field_get(value, "output");
    if (output)
        TRY(field_within(field_read_flag(reader, output, &out->output, err), "output", err));
    if (out->output && (dtype || shape))
        return error_set(err, STATUS_BAD_REQUEST,
                         "an output gets its dtype and shape from the op that writes it; leave "
                         "them out");
    out->dtype = DTYPE_F32;
    if (dtype)
        TRY(field_within(field_read_dtype(reader, dtype, &out->dtype, err), "dtype", err));
    if (shape)
        TRY(field_within(read_shape(reader, shape, &out->shape, err), "shape", err));
    if (fallback)
        TRY(field_within(read_default(reader, fallback, out, err), "default", err));
    return STATUS_OK;
}

static enum status read_parameters(const struct reader *reader, const json_t *value,
                                   struct program *out, struct error *err)
{
    if (!json_is_object(value))
        return field_refuse(value, "an object of parameters, by name", err);
    if (json_object_size(value) > MAX_PARAMETERS)
        return error_set(err, STATUS_TOO_LARGE,
                         "there are %zu, and the limit is %d; keep some in buffers",
                         json_object_size(value), MAX_PARAMETERS);
    struct parameter *items = ARENA_NEW(reader->arena, struct parameter, json_object_size(value));
    out->parameters = items;
    const char *key = NULL;
    json_t *item = NULL;
    json_object_foreach ((json_t *)value, key, item) {
        struct parameter *parameter = &items[out->parameter_count++];
        TRY(field_check_input_key(key, err));
        TRY(field_within(check_not_constant(key, err), key, err));
        parameter->name = arena_string(reader->arena, key);
        TRY(field_within(read_parameter(reader, item, parameter, err), key, err));
    }
    return STATUS_OK;
}

static enum status read_batch(const struct reader *reader, const json_t *value, struct program *out,
                              struct error *err)
{
    TRY(field_read_string(reader, value, &out->batch, err));
    bool found = false;
    for (size_t i = 0; i < out->parameter_count; i++) {
        const struct integers *shape = &out->parameters[i].shape;
        size_t uses = 0;
        for (size_t axis = 0; shape->words && axis < shape->count; axis++)
            uses += shape->words[axis] && !strcmp(shape->words[axis], out->batch);
        if (uses > 1)
            return error_set(err, STATUS_INVALID_ARGUMENT,
                             "%.64s is on %zu axes of \"%s\", so its rows are not independent; "
                             "leave \"batch\" out",
                             out->batch, uses, out->parameters[i].name);
        found |= uses > 0;
    }
    if (found)
        return STATUS_OK;
    return error_set(err, STATUS_INVALID_ARGUMENT,
                     "\"%.64s\" is not a symbol; name a word from the shape of one of the params",
                     out->batch);
}

enum status parameters_read(const struct reader *reader, const json_t *object, struct program *out,
                            struct error *err)
{
    const json_t *parameters = field_get(object, "params"), *batch = field_get(object, "batch");
    if (parameters)
        TRY(field_within(read_parameters(reader, parameters, out, err), "params", err));
    return batch ? field_within(read_batch(reader, batch, out, err), "batch", err) : STATUS_OK;
}
