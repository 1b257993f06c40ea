/* A plan's document: its steps, the ops that each one does, and the buffers and memory that it
 * needs. */
#include "api/json/print.h"

#include "proto/json/writer.h"

static void write_step(struct text *out, const struct plan *plan, const struct plan_step *step)
{
    json_write_object(out, NULL);
    json_write_string(out, "kernel", plan->kernels.items[step->kernel].name);
    json_write_array(out, "ops");
    for (size_t i = 0; i < step->ops.count; i++)
        json_write_count(out, NULL, step->ops.items[i]);
    json_write_array_end(out);
    json_write_count(out, "dispatches", plan_step_dispatches(step));
    if (step->kind == STEP_LOOP_END)
        json_write_count(out, "repeats_from_step", step->loop->first_step);
    json_write_object_end(out);
}

void plan_print(struct text *out, const struct plan *plan)
{
    uint64_t dispatches = 0;
    json_write_object(out, NULL);
    json_write_array(out, "steps");
    for (size_t i = 0; i < plan->steps.count; i++) {
        write_step(out, plan, &plan->steps.items[i]);
        dispatches += plan_step_dispatches(&plan->steps.items[i]);
    }
    json_write_array_end(out);
    json_write_count(out, "dispatches", dispatches);

    json_write_object(out, "buffers");
    for (size_t i = 0; i < plan->outputs.count; i++) {
        const struct plan_output *output = &plan->outputs.items[i];
        json_write_object(out, output->name);
        json_write_string(out, "dtype", dtype_name(output->type.dtype));
        json_write_shape(out, "shape", &output->type.shape);
        json_write_object_end(out);
    }
    json_write_object_end(out);

    json_write_object(out, "memory");
    json_write_count(out, "outputs_bytes", plan_output_bytes(plan));
    json_write_count(out, "temporaries_bytes", plan->scratch_bytes);
    json_write_object_end(out);
    json_write_object_end(out);
}
