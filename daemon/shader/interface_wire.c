/* Each write_x has a read_x that takes the same fields in the same order. */
#include "shader/interface_wire.h"

#include "shader/target.h"

struct interface_reader {
    struct wire *in;
    size_t parts_left;
};

static void write_type(struct text *out, const struct data_type *type)
{
    wire_put(out, type->kind);
    wire_put(out, type->size);
    if (type->kind == DATA_SCALAR) {
        wire_put(out, type->dtype);
    } else if (type->kind == DATA_ARRAY) {
        wire_put(out, type->count);
        wire_put(out, type->stride);
        write_type(out, type->element);
    } else {
        wire_put(out, type->count);
        for (uint32_t i = 0; i < type->count; i++) {
            wire_put_string(out, type->members[i].name);
            wire_put(out, type->members[i].offset);
            write_type(out, type->members[i].type);
        }
    }
}

static enum dtype read_dtype(struct wire *in)
{
    enum dtype dtype = (enum dtype)wire_get(in, DTYPE_END - 1);
    wire_expect(in, dtype != DTYPE_NONE);
    return dtype;
}

static const struct data_type *read_type(struct interface_reader *reader, size_t depth);

static void read_array(struct interface_reader *reader, size_t depth, struct data_type *type)
{
    type->count = wire_get_u32(reader->in);
    type->stride = wire_get_u32(reader->in);
    type->element = read_type(reader, depth + 1);
    uint64_t end = type->count ? (type->count - 1ULL) * type->stride + type->element->size : 0;
    wire_expect(reader->in, type->stride > 0 && end <= type->size);
}

static void read_struct(struct interface_reader *reader, size_t depth, struct data_type *type)
{
    struct wire *in = reader->in;
    type->count = (uint32_t)wire_get(in, reader->parts_left);
    struct data_member *members = ARENA_NEW(in->arena, struct data_member, type->count);
    for (uint32_t i = 0; i < type->count && !in->failed; i++) {
        members[i].name = wire_get_string(in);
        members[i].offset = wire_get_u32(in);
        members[i].type = read_type(reader, depth + 1);
        wire_expect(in, (uint64_t)members[i].offset + members[i].type->size <= type->size);
    }
    type->members = members;
}

static const struct data_type *read_type(struct interface_reader *reader, size_t depth)
{
    struct wire *in = reader->in;
    wire_expect(in, depth <= MAX_TYPE_DEPTH && reader->parts_left > 0);
    reader->parts_left--;
    struct data_type *type = ARENA_NEW(in->arena, struct data_type, 1);
    type->kind = (enum data_kind)wire_get(in, DATA_STRUCT);
    type->size = wire_get_u32(in);
    if (type->kind == DATA_ARRAY) {
        read_array(reader, depth, type);
    } else if (type->kind == DATA_STRUCT) {
        read_struct(reader, depth, type);
    } else {
        type->dtype = read_dtype(in);
        wire_expect(in, !in->failed && type->size == dtype_size(type->dtype));
    }
    return type;
}

static void write_bindings(struct text *out, const struct interface *interface)
{
    wire_put(out, interface->binding_count);
    for (size_t i = 0; i < interface->binding_count; i++) {
        const struct binding *binding = &interface->bindings[i];
        wire_put_string(out, binding->name);
        wire_put(out, binding->group);
        wire_put(out, binding->index);
        wire_put(out, binding->kind);
        wire_put(out, binding->reads);
        wire_put(out, binding->writes);
        write_type(out, binding->type);
    }
}

static bool comes_before(const struct binding *a, const struct binding *b)
{
    return a->group != b->group ? a->group < b->group : a->index < b->index;
}

static void read_bindings(struct interface_reader *reader, struct interface *out)
{
    struct wire *in = reader->in;
    out->binding_count = wire_get(in, MAX_BINDINGS);
    struct binding *bindings = ARENA_NEW(in->arena, struct binding, out->binding_count);
    for (size_t i = 0; i < out->binding_count; i++) {
        struct binding *binding = &bindings[i];
        binding->name = wire_get_string(in);
        binding->group = wire_get_u32(in);
        binding->index = wire_get_u32(in);
        binding->kind = (enum binding_kind)wire_get(in, BINDING_UNIFORM);
        binding->reads = wire_get(in, true);
        binding->writes = wire_get(in, true);
        binding->type = read_type(reader, 1);
        wire_expect(in, i == 0 || comes_before(binding - 1, binding));
    }
    out->bindings = bindings;
}

static void write_constants(struct text *out, const struct interface *interface)
{
    wire_put(out, interface->constant_count);
    for (size_t i = 0; i < interface->constant_count; i++) {
        const struct spec_constant *constant = &interface->constants[i];
        wire_put_string(out, constant->name);
        wire_put(out, constant->has_id);
        wire_put(out, constant->id);
        wire_put(out, constant->dtype);
        wire_put(out, constant->required);
        wire_put(out, constant->bits);
    }
}

static void read_constants(struct wire *in, struct interface *out)
{
    out->constant_count = wire_get_count(in);
    struct spec_constant *constants =
        ARENA_NEW(in->arena, struct spec_constant, out->constant_count);
    for (size_t i = 0; i < out->constant_count && !in->failed; i++) {
        constants[i].name = wire_get_string(in);
        constants[i].has_id = wire_get(in, true);
        constants[i].id = wire_get_u32(in);
        constants[i].dtype = read_dtype(in);
        constants[i].required = wire_get(in, true);
        constants[i].bits = wire_get(in, UINT64_MAX);
    }
    out->constants = constants;
}

void interface_write(struct text *out, const struct interface *interface)
{
    wire_put_string(out, interface->entry);
    for (size_t axis = 0; axis < 3; axis++)
        wire_put(out, interface->workgroup_size[axis]);
    wire_put(out, interface->shared_bytes);
    write_bindings(out, interface);
    wire_put(out, interface->push != NULL);
    if (interface->push)
        write_type(out, interface->push);
    write_constants(out, interface);
}

void interface_read(struct wire *in, struct interface *out)
{
    struct interface_reader reader = {in, MAX_TYPE_PARTS};
    out->entry = wire_get_string(in);
    for (size_t axis = 0; axis < 3; axis++)
        out->workgroup_size[axis] = wire_get_u32(in);
    out->shared_bytes = wire_get_u32(in);
    read_bindings(&reader, out);
    out->push = wire_get(in, true) ? read_type(&reader, 1) : NULL;
    wire_expect(in, !out->push || out->push->kind == DATA_STRUCT);
    read_constants(in, out);
}
