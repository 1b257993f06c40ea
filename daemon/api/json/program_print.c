/* What a listing says of a program. */
#include "api/json/print.h"

#include "proto/json/writer.h"

static void write_type(struct text *out, const struct parameter *parameter)
{
    const struct integers *shape = &parameter->shape;
    json_write_string(out, "dtype", dtype_name(parameter->dtype));
    json_write_array(out, "shape");
    for (size_t i = 0; i < shape->count; i++) {
        if (shape->words && shape->words[i])
            json_write_string(out, NULL, shape->words[i]);
        else
            json_write_integer(out, NULL, shape->items[i]);
    }
    json_write_array_end(out);
}

static void write_parameter(struct text *out, const struct parameter *parameter)
{
    json_write_object(out, parameter->name);
    if (parameter->output)
        json_write_bool(out, "output", true);
    else
        write_type(out, parameter);
    json_write_bool(out, "required", !parameter->fallback);
    json_write_object_end(out);
}

void program_print_summary(struct text *out, const struct program *program)
{
    json_write_object(out, "params");
    for (size_t i = 0; i < program->parameter_count; i++)
        write_parameter(out, &program->parameters[i]);
    json_write_object_end(out);
    if (program->batch)
        json_write_string(out, "batch", program->batch);
    json_write_count(out, "op_count", program->ops.count);
}
