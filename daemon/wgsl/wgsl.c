/* Runs the passes in turn, and reports the fault that stops them. */
#include "wgsl/wgsl.h"

#include <string.h>

#include "proto/base/utf8.h"
#include "wgsl/check/check.h"
#include "wgsl/emit/emit.h"
#include "wgsl/syntax/characters.h"
#include "wgsl/syntax/parse.h"

enum { MAX_WITHHELD = 64 }; /* Each costs another translation. */

struct job {
    struct context cx;
    const struct wgsl_params *params;
    const char *source; /* With a NUL after it. */
    struct arena *arena;
    struct wgsl_translation *out;
    ARRAY(uint32_t) withheld; /* The places of the overrides whose defaults will not do. */
};

static void withhold_defaults(const struct job *job, const struct module *module)
{
    for (size_t i = 0; i < module->decls.count; i++)
        for (size_t k = 0; k < job->withheld.count; k++)
            module->decls.items[i]->default_withheld |=
                module->decls.items[i]->at == job->withheld.items[k];
}

static void translate(void *argument)
{
    struct job *job = argument;
    struct context *cx = &job->cx;
    size_t size = job->params->size;
    if (size > MAX_SOURCE_BYTES)
        FAIL(cx, NOWHERE, "the source has %zu bytes, and the limit for WGSL is %d", size,
             MAX_SOURCE_BYTES);
    job->source = wgsl_copy(cx, job->params->source, size);

    struct module *module = wgsl_parse(cx, wgsl_lex(cx, job->source, size));
    withhold_defaults(job, module);
    wgsl_check(cx, module, job->params);
    struct entry entry = wgsl_find_entry(cx, module, job->params);
    job->out->glsl = arena_string(job->arena, wgsl_emit(cx, &entry));
    wgsl_reflect(module, &entry, job->arena, job->out);
}

static enum status report(const struct job *job, const struct fault *fault, struct error *err)
{
    if (fault->status == STATUS_INVALID_ARGUMENT)
        return error_set(err, fault->status, "%s", fault->message);

    char *message = arena_alloc(job->arena, sizeof err->detail, 1);
    memcpy(message, fault->message, strnlen(fault->message, sizeof err->detail - 1));
    utf8_repair(message);
    struct diagnostic *diagnostic = ARRAY_PUSH(job->arena, &job->out->diagnostics);
    diagnostic->message = message;
    if (fault->at == NOWHERE)
        return error_set(err, fault->status, "%s", message);
    wgsl_locate(job->source, fault->at, diagnostic);
    return error_set(err, fault->status, "line %u, column %u: %s", diagnostic->line,
                     diagnostic->column, message);
}

/* Shaders have defaults that only hold a place, such as a length of 0. */
static bool blames_a_default(const struct job *job, const struct fault *fault)
{
    return fault && fault->blamed && !fault->blamed->default_withheld &&
           job->params->constant_count == 0 && job->withheld.count < MAX_WITHHELD;
}

enum status wgsl_translate(const struct wgsl_params *params, struct arena *arena,
                           struct wgsl_translation *out, struct error *err)
{
    *out = (struct wgsl_translation){0};
    struct job job = {.params = params, .arena = arena, .out = out};
    const struct fault *fault = wgsl_try(&job.cx, translate, &job);
    while (blames_a_default(&job, fault)) {
        *ARRAY_PUSH(arena, &job.withheld) = fault->blamed->at;
        wgsl_context_free(&job.cx);
        job.cx = (struct context){0};
        fault = wgsl_try(&job.cx, translate, &job);
    }
    enum status status = fault ? report(&job, fault, err) : STATUS_OK;
    wgsl_context_free(&job.cx);
    return status;
}
