/* WGSL: a refusal has a place in the source, and what is accepted becomes GLSL that compiles. */
#include <shaderc/shaderc.h>
#include <stdio.h>

#include "compiler/glsl.h"
#include "fuzz.h"
#include "shader/target.h"
#include "wgsl/wgsl.h"

static const struct target target = {
    .user = {.max_workgroup_size = {1024, 1024, 64},
             .max_workgroup_threads = 1024,
             .max_groups = MAX_GROUPS,
             .max_storage_bindings = MAX_BINDINGS,
             .max_uniform_bindings = MAX_BINDINGS,
             .max_storage_bytes = UINT32_MAX,
             .max_uniform_bytes = 65536},
    .shared_bytes = 49152,
    .push_bytes = 256,
};

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
    return mutate_source(bytes, size, room, seed);
}

static void check_layout(const struct data_type *type)
{
    if (type->kind == DATA_SCALAR) {
        assert(type->size == dtype_size(type->dtype));
    } else if (type->kind == DATA_ARRAY) {
        check_layout(type->element);
        assert(type->stride >= type->element->size && type->stride > 0);
        assert(!type->count ||
               (type->count - 1ULL) * type->stride + type->element->size <= type->size);
    } else {
        uint64_t end = 0;
        for (const struct data_member *at = type->members; at < type->members + type->count; at++) {
            check_layout(at->type);
            assert(at->offset >= end && is_utf8(at->name));
            end = (uint64_t)at->offset + at->type->size;
        }
        assert(end <= type->size);
    }
}

static void check_interface(const struct interface *interface)
{
    for (size_t i = 0; i < interface->binding_count; i++) {
        const struct binding *at = &interface->bindings[i];
        check_layout(at->type);
        assert(is_utf8(at->name));
        assert(i == 0 || at[-1].group < at->group ||
               (at[-1].group == at->group && at[-1].index < at->index));
    }
    if (interface->push)
        check_layout(interface->push);
}

/* Many sources give the same GLSL, and compiling takes most of the time. */
static bool is_new(const char *glsl)
{
    static uint64_t seen[1 << 16];
    uint64_t hash = fuzz_hash(glsl, strlen(glsl));
    uint64_t *slot = &seen[hash % COUNT_OF(seen)];
    bool known = *slot == hash;
    *slot = hash;
    return !known;
}

static void check_glsl(const char *glsl)
{
    /* While one compiler lives, glslang keeps its built-ins, which are slow to make. */
    static shaderc_compiler_t keeper;
    keeper = keeper ? keeper : shaderc_compiler_initialize();

    struct module module = {0};
    struct blob spirv;
    struct error err;
    if (glsl_compile(glsl, strlen(glsl), &module, &spirv, &err) != STATUS_OK) {
        fprintf(stderr, "%s\n%s\n", glsl, err.detail);
        abort();
    }
    arena_free(&module.arena);
}

void fuzz_one(const char *bytes, size_t size)
{
    const struct wgsl_params params = {.source = bytes, .size = size};
    struct arena arena = {0};
    struct wgsl_translation wgsl = {0};
    struct error err;
    enum status status = wgsl_translate(&params, &arena, &wgsl, &err);
    if (status == STATUS_OK) {
        check_interface(&wgsl.interface);
        if (target_check(&target, &wgsl.interface, &err) == STATUS_OK && is_new(wgsl.glsl))
            check_glsl(wgsl.glsl);
    } else {
        check_refusal(status, &err);
        assert(status == STATUS_INVALID_ARGUMENT || wgsl.diagnostics.count > 0);
    }
    for (size_t i = 0; i < wgsl.diagnostics.count; i++) {
        const struct diagnostic *fault = &wgsl.diagnostics.items[i];
        assert(*fault->message && fault->line + fault->column <= size + 2);
    }
    arena_free(&arena);
}
