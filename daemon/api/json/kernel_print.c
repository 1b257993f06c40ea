/* Writes what a kernel takes, in the user's own names. */
#include "api/json/print.h"

#include "base/device/language.h"
#include "proto/formats/tensor_json.h"
#include "proto/json/writer.h"

// NOLINTBEGIN(misc-no-recursion): the compiler bounds how deep and how large a type is.

static void write_type(struct text *out, const char *key, const struct data_type *type);

static void write_members(struct text *out, const char *key, const struct data_type *type)
{
    json_write_array(out, key);
    for (uint32_t i = 0; type && i < type->count; i++) {
        json_write_object(out, NULL);
        json_write_string(out, "name", type->members[i].name);
        json_write_count(out, "offset", type->members[i].offset);
        write_type(out, "type", type->members[i].type);
        json_write_object_end(out);
    }
    json_write_array_end(out);
}

static void write_type(struct text *out, const char *key, const struct data_type *type)
{
    if (type->kind == DATA_SCALAR) {
        json_write_string(out, key, dtype_name(type->dtype));
        return;
    }
    json_write_object(out, key);
    if (type->kind == DATA_STRUCT) {
        write_members(out, "fields", type);
    } else {
        write_type(out, "array", type->element);
        if (type->count > 0)
            json_write_count(out, "count", type->count);
        json_write_count(out, "stride", type->stride);
    }
    json_write_object_end(out);
}

// NOLINTEND(misc-no-recursion)

static void write_binding(struct text *out, const struct binding *binding)
{
    static const char *const accesses[2][2] = {{"none", "write"}, {"read", "read_write"}};
    json_write_object(out, NULL);
    json_write_string(out, "name", binding->name);
    json_write_count(out, "group", binding->group);
    json_write_count(out, "binding", binding->index);
    json_write_string(out, "kind", binding->kind == BINDING_UNIFORM ? "uniform" : "storage");
    json_write_string(out, "access", accesses[binding->reads][binding->writes]);
    json_write_count(out, "min_bytes", binding->type->size);
    write_type(out, "type", binding->type);
    json_write_object_end(out);
}

static void write_constant(struct text *out, const struct spec_constant *constant)
{
    json_write_object(out, NULL);
    json_write_string(out, "name", constant->name);
    json_write_string(out, "type", dtype_name(constant->dtype));
    json_write_key(out, "default");
    uint64_t bits = constant->bits;
    if (constant->required)
        text_append(out, "null");
    else
        tensor_json_write_data(out, &(struct tensor){.type.dtype = constant->dtype, .data = &bits});
    json_write_object_end(out);
}

void kernel_print_summary(struct text *out, const struct named_kernel *kernel)
{
    json_write_string(out, "name", kernel->item.name);
    json_write_string(out, "language", language_name(kernel->language));
    json_write_count(out, "bytes", kernel->source.size);
}

void kernel_print_interface(struct text *out, const struct interface *interface)
{
    json_write_string(out, "entry", interface->entry);
    json_write_array(out, "workgroup_size");
    for (size_t i = 0; i < COUNT_OF(interface->workgroup_size); i++)
        json_write_count(out, NULL, interface->workgroup_size[i]);
    json_write_array_end(out);
    json_write_count(out, "shared_bytes", interface->shared_bytes);

    json_write_array(out, "bindings");
    for (size_t i = 0; i < interface->binding_count; i++)
        write_binding(out, &interface->bindings[i]);
    json_write_array_end(out);
    write_members(out, "push", interface->push);
    json_write_array(out, "constants");
    for (size_t i = 0; i < interface->constant_count; i++)
        write_constant(out, &interface->constants[i]);
    json_write_array_end(out);
}

void kernel_print_diagnostics(struct text *out, const struct module *module)
{
    if (module->diagnostics.count == 0)
        return;
    json_write_array(out, "diagnostics");
    for (size_t i = 0; i < module->diagnostics.count; i++) {
        const struct diagnostic *diagnostic = &module->diagnostics.items[i];
        json_write_object(out, NULL);
        json_write_count(out, "line", diagnostic->line);
        json_write_count(out, "column", diagnostic->column);
        json_write_string(out, "message", diagnostic->message);
        json_write_object_end(out);
    }
    json_write_array_end(out);
}
