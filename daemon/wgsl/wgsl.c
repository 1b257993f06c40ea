/* Runs the passes in turn, and reports the error that stops them. */
#include "wgsl/wgsl.h"

#include <string.h>

#include "proto/base/utf8.h"
#include "wgsl/check/check.h"
#include "wgsl/emit/emit.h"
#include "wgsl/syntax/characters.h"
#include "wgsl/syntax/parse.h"

enum { MAX_WITHHELD = 64 }; /* Each costs another translation. */

struct translator {
    struct context cx;
    const struct wgsl_params *params;
    const char *source; /* With a NUL after it. */
    struct arena *arena;
    struct wgsl_translation *out;
    ARRAY(uint32_t) withheld; /* The positions of the overrides whose defaults cause errors. */
};

static void withhold_defaults(const struct translator *t, const struct ast_module *module)
{
    for (size_t i = 0; i < module->decls.count; i++)
        for (size_t k = 0; k < t->withheld.count; k++)
            module->decls.items[i]->default_withheld |=
                module->decls.items[i]->at == t->withheld.items[k];
}

static void translate(void *argument)
{
    struct translator *t = argument;
    struct context *cx = &t->cx;
    size_t size = t->params->size;
    if (size > MAX_SOURCE_BYTES)
        FAIL(cx, NOWHERE, "the source has %zu bytes, and the limit for WGSL is %d", size,
             MAX_SOURCE_BYTES);
    t->source = wgsl_copy(cx, t->params->source, size);

    struct ast_module *module = wgsl_parse(cx, wgsl_lex(cx, t->source, size));
    withhold_defaults(t, module);
    wgsl_check(cx, module, t->params);
    struct entry_point entry = wgsl_find_entry(cx, module, t->params);
    t->out->glsl = arena_string(t->arena, wgsl_emit(cx, &entry));
    wgsl_reflect(module, &entry, t->arena, t->out);
}

static enum status report(const struct translator *t, const struct fault *fault, struct error *err)
{
    if (fault->status == STATUS_INVALID_ARGUMENT)
        return error_set(err, fault->status, "%s", fault->message);

    char *message = arena_alloc(t->arena, sizeof err->detail, 1);
    memcpy(message, fault->message, strnlen(fault->message, sizeof err->detail - 1));
    utf8_repair(message);
    struct diagnostic *diagnostic = ARRAY_PUSH(t->arena, &t->out->diagnostics);
    diagnostic->message = message;
    if (fault->at == NOWHERE)
        return error_set(err, fault->status, "%s", message);
    wgsl_locate(t->source, fault->at, diagnostic);
    return error_set(err, fault->status, "line %u, column %u: %s", diagnostic->line,
                     diagnostic->column, message);
}

/* Some shaders have placeholder defaults, such as a length of 0. If one causes an error, we
 * translate again as if that override had no default. */
static bool blames_a_default(const struct translator *t, const struct fault *fault)
{
    return fault && fault->blamed && !fault->blamed->default_withheld &&
           t->params->constant_count == 0 && t->withheld.count < MAX_WITHHELD;
}

enum status wgsl_translate(const struct wgsl_params *params, struct arena *arena,
                           struct wgsl_translation *out, struct error *err)
{
    *out = (struct wgsl_translation){0};
    struct translator t = {.params = params, .arena = arena, .out = out};
    const struct fault *fault = wgsl_try(&t.cx, translate, &t);
    while (blames_a_default(&t, fault)) {
        *ARRAY_PUSH(arena, &t.withheld) = fault->blamed->at;
        wgsl_context_free(&t.cx);
        t.cx = (struct context){0};
        fault = wgsl_try(&t.cx, translate, &t);
    }
    enum status status = fault ? report(&t, fault, err) : STATUS_OK;
    wgsl_context_free(&t.cx);
    return status;
}
