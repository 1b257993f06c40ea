/* Writes what a kernel takes, in the user's own names. */
#include "api/json/kernel_print.h"

#include "base/device/language.h"
#include "proto/formats/tensor_json.h"
#include "proto/json/writer.h"

// NOLINTBEGIN(misc-no-recursion): the compiler bounds how deep and how large a type is.

static void write_type(struct text *out, const char *key, const struct data_type *type);

static void write_members(struct text *out, const char *key, const struct data_type *type)
{
    write_array(out, key);
    for (uint32_t i = 0; type && i < type->count; i++) {
        write_object(out, NULL);
        write_string(out, "name", type->members[i].name);
        write_count(out, "offset", type->members[i].offset);
        write_type(out, "type", type->members[i].type);
        write_object_end(out);
    }
    write_array_end(out);
}

static void write_type(struct text *out, const char *key, const struct data_type *type)
{
    if (type->kind == DATA_SCALAR) {
        write_string(out, key, dtype_name(type->dtype));
        return;
    }
    write_object(out, key);
    if (type->kind == DATA_STRUCT) {
        write_members(out, "fields", type);
    } else {
        write_type(out, "array", type->element);
        if (type->count > 0)
            write_count(out, "count", type->count);
        write_count(out, "stride", type->stride);
    }
    write_object_end(out);
}

// NOLINTEND(misc-no-recursion)

static void write_binding(struct text *out, const struct binding *binding)
{
    static const char *const accesses[2][2] = {{"none", "write"}, {"read", "read_write"}};
    write_object(out, NULL);
    write_string(out, "name", binding->name);
    write_count(out, "group", binding->group);
    write_count(out, "binding", binding->index);
    write_string(out, "kind", binding->kind == BINDING_UNIFORM ? "uniform" : "storage");
    write_string(out, "access", accesses[binding->reads][binding->writes]);
    write_count(out, "min_bytes", binding->type->size);
    write_type(out, "type", binding->type);
    write_object_end(out);
}

static void write_constant(struct text *out, const struct constant *constant)
{
    write_object(out, NULL);
    write_string(out, "name", constant->name);
    write_string(out, "type", dtype_name(constant->dtype));
    write_key(out, "default");
    uint64_t bits = constant->bits;
    if (constant->required)
        text_append(out, "null");
    else
        tensor_json_write_data(out, &(struct tensor){.type.dtype = constant->dtype, .data = &bits});
    write_object_end(out);
}

void kernel_print_summary(struct text *out, const struct named_kernel *kernel)
{
    write_string(out, "name", kernel->name);
    write_string(out, "language", language_name(kernel->language));
    write_count(out, "bytes", kernel->source.size);
}

void kernel_print_interface(struct text *out, const struct interface *interface)
{
    write_string(out, "entry", interface->entry);
    write_array(out, "workgroup_size");
    for (size_t i = 0; i < COUNT_OF(interface->workgroup_size); i++)
        write_count(out, NULL, interface->workgroup_size[i]);
    write_array_end(out);
    write_count(out, "shared_bytes", interface->shared_bytes);

    write_array(out, "bindings");
    for (size_t i = 0; i < interface->binding_count; i++)
        write_binding(out, &interface->bindings[i]);
    write_array_end(out);
    write_members(out, "push", interface->push);
    write_array(out, "constants");
    for (size_t i = 0; i < interface->constant_count; i++)
        write_constant(out, &interface->constants[i]);
    write_array_end(out);
}

void kernel_print_diagnostics(struct text *out, const struct module *module)
{
    if (module->diagnostics.count == 0)
        return;
    write_array(out, "diagnostics");
    for (size_t i = 0; i < module->diagnostics.count; i++) {
        const struct diagnostic *diagnostic = &module->diagnostics.items[i];
        write_object(out, NULL);
        write_count(out, "line", diagnostic->line);
        write_count(out, "column", diagnostic->column);
        write_string(out, "message", diagnostic->message);
        write_object_end(out);
    }
    write_array_end(out);
}
