/* Keeps track of what each name means. */
#include <string.h>

#include "wgsl/check/check.h"

static const char for_rendering[] =
    "sampler sampler_comparison textureBarrier textureDimensions textureGather "
    "textureGatherCompare textureLoad textureNumLayers textureNumLevels textureNumSamples "
    "textureSample textureSampleBaseClampToEdge textureSampleBias textureSampleCompare "
    "textureSampleCompareLevel textureSampleGrad textureSampleLevel textureStore dpdx dpdxCoarse "
    "dpdxFine dpdy dpdyCoarse dpdyFine fwidth fwidthCoarse fwidthFine";

static const char from_extensions[] =
    "f64 i64 u64 binding_array acceleration_structure ray_query RayDesc RayIntersection bufferView "
    "bufferArrayView bufferLength";

void wgsl_declare(struct wgsl_checker *c, struct decl *decl)
{
    struct symbol *name = decl->name;
    if (name->decl && name->decl->scope == c->scope)
        FAIL(c->cx, decl->at, "'%s' is already declared in this scope", name->text);
    decl->scope = c->scope;
    decl->shadowed = name->decl;
    name->decl = decl;
    if (c->scope > 0)
        APPEND(c->cx, &c->locals, decl);
}

void wgsl_close_scope(struct wgsl_checker *c)
{
    while (c->locals.count > 0 && c->locals.items[c->locals.count - 1]->scope == c->scope) {
        struct decl *decl = c->locals.items[--c->locals.count];
        decl->name->decl = decl->shadowed;
    }
    c->scope--;
}

/* In a loop with a `continue`, the emitter moves the continuing block ahead of the body. So any of
 * the body's locals that the block uses must escape their scope. */
static void note_local_use(const struct wgsl_checker *c, const struct ast_expr *e,
                           struct decl *decl)
{
    for (const struct breakable *flow = c->flow; flow; flow = flow->outer) {
        if (!flow->in_continuing || !flow->stmt->continued || decl->scope != flow->scope)
            continue;
        if (decl->at > flow->first_continue)
            FAIL(c->cx, e->at, "a 'continue' can get here without passing the declaration of '%s'",
                 decl->name->text);
        decl->escapes = true;
        if (decl->type->kind == TYPE_POINTER && decl->initializer->root)
            decl->initializer->root->escapes = true;
    }
}

struct decl *wgsl_resolve(struct wgsl_checker *c, struct ast_expr *e)
{
    struct decl *decl = e->decl = e->name->decl;
    if (!decl)
        return NULL;
    if (e->templates.count > 0)
        FAIL(c->cx, e->at,
             "'%s' takes no template list; if the '<' compares, put brackets round it",
             e->name->text);
    if (decl->scope > 0) {
        note_local_use(c, e, decl);
        return decl;
    }
    if (decl->checked == PROGRESS_STARTED)
        FAIL(c->cx, e->at, "'%s' is defined in terms of itself", e->name->text);
    wgsl_check_global(c, decl);
    if (decl->unsupported)
        wgsl_raise(c->cx, decl->unsupported);
    if (decl->last_user != c->global)
        APPEND(c->cx, &c->global->uses, arena_copy(&c->cx->arena, e, sizeof *e));
    decl->last_user = c->global;
    return decl;
}

void wgsl_unknown(const struct wgsl_checker *c, const struct ast_expr *e, const char *what)
{
    const char *name = e->name->text;
    if (e->decl || e->name->builtin)
        FAIL(c->cx, e->at, "'%s' is not %s", name, what);
    if (strncmp(name, "texture_", strlen("texture_")) == 0 || wgsl_listed(for_rendering, name))
        FAIL_AS(c->cx, STATUS_UNSUPPORTED, e->at,
                "'%s' is not supported: kernels work on buffers, with no textures or rendering",
                name);
    bool is_buffer_type = strcmp(name, "buffer") == 0 && strcmp(what, "a type") == 0;
    if (is_buffer_type || wgsl_listed(from_extensions, name))
        FAIL_AS(c->cx, STATUS_UNSUPPORTED, e->at,
                "'%s' belongs to an extension of WGSL that is not supported", name);
    FAIL(c->cx, e->at, "'%s' is not declared", name);
}
