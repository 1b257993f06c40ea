/* Writes and reads the messages. The child has run a compiler on untrusted bytes, and a cache file
 * can hold anything, so a reply is checked for everything that the daemon relies on. */
#include "shader/messages.h"

#include <string.h>

#include "shader/interface_wire.h"

void message_write_target(struct text *out, const struct target *target)
{
    wire_put_string(out, target->identity);
    wire_put_bytes(out, &target->user, sizeof target->user);
    wire_put(out, target->shared_bytes);
    wire_put(out, target->push_bytes);
    wire_put(out, target->subgroups);
    wire_put(out, target->cuts_loops);
}

static void read_target(struct wire *in, struct target *out)
{
    out->identity = wire_get_string(in);
    struct blob user = wire_get_bytes(in);
    wire_expect(in, user.size == sizeof out->user);
    if (!in->failed)
        memcpy(&out->user, user.bytes, user.size);
    out->shared_bytes = wire_get_u32(in);
    out->push_bytes = wire_get_u32(in);
    out->subgroups = wire_get(in, true);
    out->cuts_loops = wire_get(in, true);
}

void message_write_source(struct text *out, const struct module_source *source)
{
    wire_put_string(out, source->namespace);
    wire_put(out, source->language);
    wire_put_bytes(out, source->bytes, source->size);
    wire_put(out, source->entry != NULL);
    if (source->entry)
        wire_put_string(out, source->entry);
    wire_put(out, source->goal);
    wire_put(out, source->constant_count);
    for (size_t i = 0; i < source->constant_count; i++) {
        wire_put_string(out, source->constants[i].name);
        wire_put(out, source->constants[i].bits);
    }
}

static void read_source(struct wire *in, struct module_source *out)
{
    out->namespace = wire_get_string(in);
    out->language = (enum language)wire_get(in, LANGUAGE_SPIRV);
    struct blob text = wire_get_bytes(in);
    out->bytes = text.bytes;
    out->size = text.size;
    out->entry = wire_get(in, true) ? wire_get_string(in) : NULL;
    out->goal = (enum module_goal)wire_get(in, MODULE_TO_RUN);
    out->constant_count = wire_get_count(in);
    struct constant_value *values =
        ARENA_NEW(in->arena, struct constant_value, out->constant_count);
    for (size_t i = 0; i < out->constant_count; i++) {
        values[i].name = wire_get_string(in);
        values[i].bits = wire_get(in, UINT64_MAX);
    }
    out->constants = values;
}

bool message_read_request(struct blob request, struct arena *arena, struct target *target,
                          struct module_source *source)
{
    struct wire in = {.next = request.bytes, .left = request.size, .arena = arena};
    read_target(&in, target);
    read_source(&in, source);
    return !in.failed && in.left == 0;
}

static void write_failure(struct text *out, const struct error *err, const struct module *module)
{
    wire_put_string(out, err->detail);
    wire_put(out, module->diagnostics.count);
    for (size_t i = 0; i < module->diagnostics.count; i++) {
        const struct diagnostic *diagnostic = &module->diagnostics.items[i];
        wire_put(out, diagnostic->line);
        wire_put(out, diagnostic->column);
        wire_put_string(out, diagnostic->message);
    }
}

static enum status read_failure(struct wire *in, const char *code, struct module *out,
                                struct error *err)
{
    enum status status = STATUS_INTERNAL;
    wire_expect(in, status_parse(code, &status));
    const char *detail = wire_get_string(in);
    for (size_t count = wire_get_count(in); count > 0 && !in->failed; count--) {
        struct diagnostic *diagnostic = ARRAY_PUSH(&out->arena, &out->diagnostics);
        diagnostic->line = wire_get_u32(in);
        diagnostic->column = wire_get_u32(in);
        diagnostic->message = wire_get_string(in);
    }
    return error_set(err, status, "%s", detail);
}

static void write_module(struct text *out, const struct module *module)
{
    interface_write(out, &module->interface);
    wire_put_bytes(out, module->spirv.bytes, module->spirv.size);
    wire_put_bytes(out, module->driver_cache.bytes, module->driver_cache.size);
}

static void read_module(struct wire *in, const struct target *target, struct module *out)
{
    struct error ignored;
    interface_read(in, &out->interface);
    wire_expect(in, !in->failed && target_check(target, &out->interface, &ignored) == STATUS_OK);
    out->spirv = wire_get_bytes(in);
    out->driver_cache = wire_get_bytes(in);
    out->checks_loops = target->cuts_loops && out->spirv.size > 0;
    wire_expect(in, !out->checks_loops || out->interface.binding_count > 0);
    wire_expect(in, out->language != LANGUAGE_UNKNOWN && out->spirv.size % sizeof(uint32_t) == 0);
}

void message_write_reply(struct text *out, enum status status, const struct error *err,
                         const struct module *module)
{
    wire_put(out, module->language);
    wire_put_string(out, status == STATUS_OK ? "" : status_code(status));
    if (status == STATUS_OK)
        write_module(out, module);
    else
        write_failure(out, err, module);
}

enum status message_read_reply(struct blob reply, const struct target *target, struct module *out,
                               struct error *err)
{
    struct wire in = {.next = reply.bytes, .left = reply.size, .arena = &out->arena};
    out->language = (enum language)wire_get(&in, LANGUAGE_SPIRV);
    const char *code = wire_get_string(&in);
    enum status status = STATUS_OK;
    if (*code)
        status = read_failure(&in, code, out, err);
    else
        read_module(&in, target, out);
    if (!in.failed && in.left == 0)
        return status;
    module_free(out);
    return error_set(err, STATUS_INTERNAL, "the compiler's reply is not sound");
}
