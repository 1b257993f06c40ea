/* Compiles every language to SPIR-V, and puts all SPIR-V through the same passes. */
#include "compiler/build.h"

#include <string.h>

#include "compiler/glsl.h"
#include "compiler/language.h"
#include "compiler/passes/passes.h"
#include "proto/text/charset.h"
#include "wgsl/wgsl.h"

/* Drops the rest of the interface, which may not fit the device until the constants have values. */
static enum status keep_only_constants(const struct interface *found, struct module *out)
{
    out->interface = (struct interface){.entry = found->entry,
                                        .workgroup_size = {1, 1, 1},
                                        .constants = found->constants,
                                        .constant_count = found->constant_count};
    return STATUS_OK;
}

static enum status build_spirv(const struct target *target, const struct module_source *source,
                               struct module *out, struct error *err)
{
    struct spirv spirv = {.arena = &out->arena, .target = target};
    struct interface *interface = &out->interface;
    TRY(spirv_read(&spirv, source->bytes, source->size, err));
    TRY(spirv_choose_entry(&spirv, source->entry, interface, err));
    TRY(spirv_restrict(&spirv, err));
    TRY(spirv_specialise(&spirv, source, interface, err));
    if (source->goal == MODULE_LIST_CONSTANTS)
        return keep_only_constants(interface, out);
    TRY(spirv_size_types(&spirv, err));
    TRY(spirv_find_reachable(&spirv, interface, err));
    TRY(spirv_reflect(&spirv, interface, err));
    TRY(target_check(target, interface, err));
    if (spirv.provisional)
        return STATUS_OK;
    out->spirv = spirv_harden(&spirv, interface);
    /* Specialising can make the module invalid, and the driver must see only valid modules. */
    return spirv_validate(target, out->spirv, err);
}

static enum status build_glsl(const struct target *target, const struct module_source *source,
                              struct module *out, struct error *err)
{
    struct blob spirv;
    TRY(glsl_compile(source->bytes, source->size, out, &spirv, err));
    struct module_source compiled = *source;
    compiled.bytes = spirv.bytes;
    compiled.size = spirv.size;
    return build_spirv(target, &compiled, out, err);
}

/* Combines the names and types that the WGSL declares with the accesses found in its SPIR-V. */
static struct interface merge_interfaces(struct arena *arena, struct interface declared,
                                         const struct interface *found)
{
    struct binding *bindings =
        arena_copy(arena, declared.bindings, declared.binding_count * sizeof *bindings);
    for (struct binding *binding = bindings; binding < bindings + declared.binding_count;
         binding++) {
        binding->reads = binding->writes = false;
        for (size_t i = 0; i < found->binding_count; i++) {
            const struct binding *use = &found->bindings[i];
            if (use->group == binding->group && use->index == binding->index) {
                binding->reads = use->reads;
                binding->writes = use->writes;
            }
        }
    }
    declared.bindings = bindings;
    declared.shared_bytes = found->shared_bytes;
    return declared;
}

static enum status build_wgsl(const struct target *target, const struct module_source *source,
                              struct module *out, struct error *err)
{
    const struct wgsl_params params = {.source = source->bytes,
                                       .size = source->size,
                                       .entry = source->entry,
                                       .constants = source->constants,
                                       .constant_count = source->constant_count};
    struct wgsl_translation wgsl = {0};
    enum status status = wgsl_translate(&params, &out->arena, &wgsl, err);
    for (size_t i = 0; i < wgsl.diagnostics.count; i++)
        *ARRAY_PUSH(&out->arena, &out->diagnostics) = wgsl.diagnostics.items[i];
    TRY(status);
    if (source->goal == MODULE_LIST_CONSTANTS)
        return keep_only_constants(&wgsl.interface, out);
    TRY(target_check(target, &wgsl.interface, err));

    const struct module_source glsl = {.bytes = wgsl.glsl, .size = strlen(wgsl.glsl)};
    status = build_glsl(target, &glsl, out, err);
    if (status == STATUS_COMPILE_ERROR) {
        const char *detail = arena_string(&out->arena, err->detail);
        out->diagnostics.count = 0;
        return error_set(err, STATUS_INTERNAL,
                         "the GLSL made from this WGSL did not compile, which is a bug in "
                         "gpuserve: %s",
                         detail);
    }
    TRY(status);
    out->interface = merge_interfaces(&out->arena, wgsl.interface, &out->interface);
    if (wgsl.incomplete)
        out->spirv = (struct blob){0};
    return STATUS_OK;
}

static enum status build_by_language(const struct target *target,
                                     const struct module_source *source, struct module *out,
                                     struct error *err)
{
    out->language = source->language ? source->language : language_of(source->bytes, source->size);
    switch (out->language) {
    case LANGUAGE_GLSL:
        return build_glsl(target, source, out, err);
    case LANGUAGE_WGSL:
        return build_wgsl(target, source, out, err);
    case LANGUAGE_SPIRV:
        return build_spirv(target, source, out, err);
    case LANGUAGE_UNKNOWN:
        break;
    }
    return error_set(err, STATUS_COMPILE_ERROR,
                     "these %zu bytes are not SPIR-V, and do not look like GLSL or WGSL in UTF-8; "
                     "name their language to see what its compiler says",
                     source->size);
}

/* A source that came inside a job, or from the state directory, may still have its BOM. */
static enum status decode_source(struct module_source *source, struct arena *arena,
                                 struct error *err)
{
    struct charset_decoder decoder = {0};
    const char *text = source->bytes;
    enum status status = charset_decoder_step(&decoder, &text, &source->size, true, err);
    /* The copy has the text's closing NUL. */
    source->bytes = decoder.converter && text ? arena_copy(arena, text, source->size + 1) : text;
    charset_decoder_free(&decoder);
    return status == STATUS_OK ? status : error_set(err, STATUS_COMPILE_ERROR, "%s", err->detail);
}

enum status build_module(const struct target *target, const struct module_source *source,
                         struct module *out, struct error *err)
{
    struct module_source text = *source;
    TRY(decode_source(&text, &out->arena, err));
    TRY(build_by_language(target, &text, out, err));
    return target->cuts_loops && out->spirv.size > 0 ? loop_check_add(target, out, err) : STATUS_OK;
}
