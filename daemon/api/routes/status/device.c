/* GET /v1/device: what the device is, what it can run, and the daemon's limits. */
#include "api/core/reply.h"
#include "api/core/request.h"
#include "api/json/print.h"
#include "plan/planner.h"
#include "proto/json/writer.h"

static void write_features(struct text *out, const struct caps *caps)
{
    json_write_object(out, "features");
    for (enum feature feature = 0; feature < FEATURE_COUNT; feature++) {
        json_write_object(out, feature_name(feature));
        json_write_bool(out, "enabled", caps_has(caps, feature));
        json_write_string(out, "reason", caps->why_off[feature]);
        json_write_object_end(out);
    }
    json_write_object_end(out);
}

static void write_extents(struct text *out, const char *key, const uint32_t extents[3])
{
    json_write_shape(out, key, &(struct shape){3, {extents[0], extents[1], extents[2]}});
}

static void write_kernel_limits(struct text *out, const struct caps *caps)
{
    write_extents(out, "max_workgroups", caps->max_workgroups);
    write_extents(out, "max_workgroup_size", caps->user.max_workgroup_size);
    json_write_count(out, "max_workgroup_threads", caps->user.max_workgroup_threads);
    json_write_count(out, "max_shared_bytes", caps->shared_memory_bytes);
    json_write_count(out, "max_push_bytes", caps->push_constant_bytes);
    json_write_count(out, "max_binding_bytes", caps->user.max_storage_bytes);
    json_write_count(out, "max_uniform_bytes", caps->user.max_uniform_bytes);
}

static void write_limits(struct text *out, const struct request *request)
{
    const struct settings *settings = request->settings;
    json_write_object(out, "limits");
    json_write_count(out, "max_buffer_bytes", engine_caps(request->engine)->max_buffer_bytes);
    json_write_count(out, "memory_limit", engine_stats(request->engine).memory.limit_bytes);
    json_write_count(out, "max_buffers", settings->max_buffers);
    json_write_count(out, "max_queue", settings->max_queue);
    json_write_count(out, "max_queue_bytes", settings->max_queue_bytes);
    json_write_count(out, "max_batch", settings->max_batch);
    json_write_count(out, "result_seconds", settings->result_seconds);
    json_write_count(out, "max_result_bytes", settings->max_result_bytes);
    json_write_count(out, "max_ops", settings->max_ops);
    json_write_count(out, "max_kernel_bytes", settings->max_kernel_bytes);
    json_write_count(out, "max_named_kernel_bytes", settings->max_named_kernel_bytes);
    json_write_count(out, "compile_timeout", settings->compile_timeout);
    json_write_count(out, "compile_memory", settings->compile_memory);
    write_kernel_limits(out, engine_caps(request->engine));
    json_write_count(out, "max_json_bytes", settings->max_json_bytes);
    json_write_count(out, "max_json_values", settings->max_json_values);
    json_write_count(out, "max_json_depth", settings->max_json_depth);
    json_write_count(out, "max_held_bytes", settings->max_held_bytes);
    json_write_count(out, "max_reply_elements", settings->max_reply_elements);
    json_write_count(out, "max_connections", settings->max_connections);
    json_write_count(out, "idle_timeout", settings->idle_timeout);
    json_write_object_end(out);
}

static void write_kernels(struct text *out, const struct caps *caps)
{
    json_write_array(out, "kernels");
    const struct plan_variants list = plan_variants_of(caps);
    for (size_t i = 0; i < list.count; i++) {
        const struct plan_variant variant = list.items[i];
        json_write_object(out, NULL);
        json_write_string(out, "op", variant.op);
        json_write_string(out, "name", variant.name);
        json_write_string(out, "dtype",
                          variant.dtype == DTYPE_NONE ? NULL : dtype_name(variant.dtype));
        json_write_object_end(out);
    }
    json_write_array_end(out);
}

static enum status answer_device(struct request *request, struct error *err)
{
    (void)err;
    const struct caps *caps = engine_caps(request->engine);
    struct text *out = &request->reply.body;
    json_write_object(out, NULL);
    device_print_identity(out, caps);
    json_write_string(out, "version", GPUSERVE_VERSION);
    write_features(out, caps);
    write_limits(out, request);
    write_kernels(out, caps);
    json_write_object_end(out);
    reply_json(&request->reply, HTTP_OK);
    return STATUS_OK;
}

const struct handler get_device_handler = {.answer = answer_device};
