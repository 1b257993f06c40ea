/* Describes each message once, for both writing and reading. The child has run a compiler on
 * untrusted bytes, and a cache file can hold anything, so a reply is checked for everything that
 * the daemon relies on. */
#include "shader/messages.h"

#include <string.h>

#include "shader/wire.h"

static void transfer_target(struct wire *wire, struct target *target)
{
    target->identity = wire_string(wire, target->identity);
    struct blob user = wire_bytes(wire, (struct blob){&target->user, sizeof target->user});
    wire_expect(wire, user.size == sizeof target->user);
    if (!wire->failed)
        memmove(&target->user, user.bytes, user.size);
    target->shared_bytes = wire_u32(wire, target->shared_bytes);
    target->push_bytes = wire_u32(wire, target->push_bytes);
    target->subgroups = wire_number(wire, target->subgroups, true);
    target->cuts_loops = wire_number(wire, target->cuts_loops, true);
}

static void transfer_source(struct wire *wire, struct module_source *source)
{
    source->namespace = wire_string(wire, source->namespace);
    source->language = (enum language)wire_number(wire, source->language, LANGUAGE_SPIRV);
    struct blob text = wire_bytes(wire, (struct blob){(void *)source->bytes, source->size});
    source->bytes = text.bytes;
    source->size = text.size;
    if (wire_number(wire, source->entry != NULL, true))
        source->entry = wire_string(wire, source->entry);
    source->goal = (enum module_goal)wire_number(wire, source->goal, MODULE_TO_RUN);
    size_t count = source->constant_count = wire_count(wire, source->constant_count);
    struct constant_value *values = wire_items(wire, source->constants, count, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        values[i].name = wire_string(wire, values[i].name);
        values[i].bits = wire_number(wire, values[i].bits, UINT64_MAX);
    }
    source->constants = values;
}

void message_write_request(struct text *out, const struct target *target,
                           struct module_source source)
{
    struct wire wire = {.out = out, .arena = &(struct arena){0}};
    if (target) {
        struct target copy = *target;
        transfer_target(&wire, &copy);
    }
    transfer_source(&wire, &source);
    arena_free(wire.arena);
}

bool message_read_request(struct blob request, struct arena *arena, struct target *target,
                          struct module_source *source)
{
    struct wire wire = {.next = request.bytes, .left = request.size, .arena = arena};
    transfer_target(&wire, target);
    transfer_source(&wire, source);
    return !wire.failed && wire.left == 0;
}

static enum dtype transfer_dtype(struct wire *wire, enum dtype dtype)
{
    dtype = (enum dtype)wire_number(wire, dtype, DTYPE_END - 1);
    wire_expect(wire, dtype != DTYPE_NONE);
    return dtype;
}

/* Each part must lie within its type. */
static const struct data_type *transfer_type(struct wire *wire, const struct data_type *given,
                                             size_t depth, size_t *parts_left)
{
    wire_expect(wire, depth <= MAX_TYPE_DEPTH && *parts_left > 0);
    --*parts_left;
    struct data_type *type = wire_items(wire, given, 1, sizeof *type);
    type->kind = (enum data_kind)wire_number(wire, type->kind, DATA_STRUCT);
    type->size = wire_u32(wire, type->size);
    if (type->kind == DATA_SCALAR) {
        type->dtype = transfer_dtype(wire, type->dtype);
        if (!wire->out && !wire->failed)
            wire_expect(wire, type->size == dtype_size(type->dtype));
    } else if (type->kind == DATA_ARRAY) {
        type->count = wire_u32(wire, type->count);
        type->stride = wire_u32(wire, type->stride);
        type->element = transfer_type(wire, type->element, depth + 1, parts_left);
        uint64_t end = type->count ? (type->count - 1ULL) * type->stride + type->element->size : 0;
        wire_expect(wire, type->stride > 0 && end <= type->size);
    } else {
        type->count = (uint32_t)wire_number(wire, type->count, *parts_left);
        struct data_member *members = wire_items(wire, type->members, type->count, sizeof *members);
        for (uint32_t i = 0; i < type->count && !wire->failed; i++) {
            members[i].name = wire_string(wire, members[i].name);
            members[i].offset = wire_u32(wire, members[i].offset);
            members[i].type = transfer_type(wire, members[i].type, depth + 1, parts_left);
            wire_expect(wire, (uint64_t)members[i].offset + members[i].type->size <= type->size);
        }
        type->members = members;
    }
    return type;
}

static bool comes_before(const struct binding *a, const struct binding *b)
{
    return a->group != b->group ? a->group < b->group : a->index < b->index;
}

static void transfer_bindings(struct wire *wire, struct interface *interface, size_t *parts_left)
{
    size_t count = wire_number(wire, interface->binding_count, MAX_BINDINGS);
    struct binding *bindings = wire_items(wire, interface->bindings, count, sizeof *bindings);
    for (struct binding *binding = bindings; binding < bindings + count; binding++) {
        binding->name = wire_string(wire, binding->name);
        binding->group = wire_u32(wire, binding->group);
        binding->index = wire_u32(wire, binding->index);
        binding->kind = (enum binding_kind)wire_number(wire, binding->kind, BINDING_UNIFORM);
        binding->reads = wire_number(wire, binding->reads, true);
        binding->writes = wire_number(wire, binding->writes, true);
        binding->type = transfer_type(wire, binding->type, 1, parts_left);
        wire_expect(wire, binding == bindings || comes_before(binding - 1, binding));
    }
    interface->bindings = bindings;
    interface->binding_count = count;
}

static void transfer_constants(struct wire *wire, struct interface *interface)
{
    size_t count = interface->constant_count = wire_count(wire, interface->constant_count);
    struct spec_constant *items = wire_items(wire, interface->constants, count, sizeof *items);
    for (struct spec_constant *item = items; item < items + count && !wire->failed; item++) {
        item->name = wire_string(wire, item->name);
        item->has_id = wire_number(wire, item->has_id, true);
        item->id = wire_u32(wire, item->id);
        item->dtype = transfer_dtype(wire, item->dtype);
        item->required = wire_number(wire, item->required, true);
        item->bits = wire_number(wire, item->bits, UINT64_MAX);
    }
    interface->constants = items;
}

static void transfer_module(struct wire *wire, struct module *module)
{
    struct interface *interface = &module->interface;
    size_t parts_left = MAX_TYPE_PARTS;
    interface->entry = wire_string(wire, interface->entry);
    for (size_t axis = 0; axis < 3; axis++)
        interface->workgroup_size[axis] = wire_u32(wire, interface->workgroup_size[axis]);
    interface->shared_bytes = wire_u32(wire, interface->shared_bytes);
    transfer_bindings(wire, interface, &parts_left);
    if (wire_number(wire, interface->push != NULL, true))
        interface->push = transfer_type(wire, interface->push, 1, &parts_left);
    wire_expect(wire, !interface->push || interface->push->kind == DATA_STRUCT);
    transfer_constants(wire, interface);
    module->spirv = wire_bytes(wire, module->spirv);
    module->driver_cache = wire_bytes(wire, module->driver_cache);
}

static void transfer_diagnostics(struct wire *wire, struct module *module)
{
    size_t count = module->diagnostics.count = wire_count(wire, module->diagnostics.count);
    struct diagnostic *items = wire_items(wire, module->diagnostics.items, count, sizeof *items);
    for (struct diagnostic *item = items; item < items + count && !wire->failed; item++) {
        item->line = wire_u32(wire, item->line);
        item->column = wire_u32(wire, item->column);
        item->message = wire_string(wire, item->message);
    }
    module->diagnostics.items = items;
}

static enum status transfer_reply(struct wire *wire, enum status status, const char **detail,
                                  struct module *module)
{
    module->language = (enum language)wire_number(wire, module->language, LANGUAGE_SPIRV);
    const char *code = wire_string(wire, status == STATUS_OK ? "" : status_code(status));
    if (*code) {
        wire_expect(wire, status_parse(code, &status));
        *detail = wire_string(wire, *detail);
        transfer_diagnostics(wire, module);
    } else {
        transfer_module(wire, module);
    }
    return status;
}

void message_write_reply(struct text *out, enum status status, const struct error *err,
                         const struct module *module)
{
    struct wire wire = {.out = out, .arena = &(struct arena){0}};
    struct module copy = *module;
    const char *detail = status == STATUS_OK ? "" : err->detail;
    transfer_reply(&wire, status, &detail, &copy);
    arena_free(wire.arena);
}

static bool is_usable(const struct module *module, const struct target *target)
{
    struct error ignored;
    return target_check(target, &module->interface, &ignored) == STATUS_OK &&
           (!module->checks_loops || module->interface.binding_count > 0) &&
           module->language != LANGUAGE_UNKNOWN && module->spirv.size % sizeof(uint32_t) == 0;
}

enum status message_read_reply(struct blob reply, const struct target *target, struct module *out,
                               struct error *err)
{
    struct wire wire = {.next = reply.bytes, .left = reply.size, .arena = &out->arena};
    const char *detail = "";
    enum status status = transfer_reply(&wire, STATUS_OK, &detail, out);
    out->checks_loops = target->cuts_loops && out->spirv.size > 0;
    if (wire.failed || wire.left > 0 || (status == STATUS_OK && !is_usable(out, target))) {
        module_free(out);
        return error_set(err, STATUS_INTERNAL, "the compiler's reply is not sound");
    }
    return status == STATUS_OK ? STATUS_OK : error_set(err, status, "%s", detail);
}
