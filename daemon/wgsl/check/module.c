/* Checks a module's declarations, each when it is first needed. */
#include "wgsl/builtins/builtin.h"
#include "wgsl/check/check.h"

enum { ID_COUNT = 1 << 16 };

static void check_head(void *checker)
{
    struct wgsl_checker *c = checker;
    wgsl_check_decl(c, c->global);
}

static void check_body(void *checker)
{
    struct wgsl_checker *c = checker;
    wgsl_check_body(c, c->global);
}

/* Runs a pass over one declaration. An unsupported feature marks it, and does not stop the rest. */
static void check_isolated(const struct wgsl_checker *outer, struct decl *decl,
                           void (*pass)(void *))
{
    struct wgsl_checker c = {
        .cx = outer->cx, .module = outer->module, .params = outer->params, .global = decl};
    const struct fault *fault = wgsl_try(c.cx, pass, &c);
    if (fault && fault->status != STATUS_UNSUPPORTED)
        wgsl_raise(c.cx, fault);
    decl->unsupported = fault;
    while (c.scope > 0)
        wgsl_close_scope(&c);
}

void wgsl_check_global(struct wgsl_checker *c, struct decl *decl)
{
    if (decl->checked == PROGRESS_DONE)
        return;
    wgsl_descend(c->cx, decl->at);
    decl->checked = PROGRESS_STARTED;
    check_isolated(c, decl, check_head);
    decl->checked = PROGRESS_DONE;
    wgsl_ascend(c->cx);
}

static void refuse_recursion(struct context *cx, struct decl *decl)
{
    if (decl->walked == PROGRESS_DONE)
        return;
    wgsl_descend(cx, decl->at);
    decl->walked = PROGRESS_STARTED;
    for (size_t i = 0; i < decl->uses.count; i++) {
        const struct ast_expr *use = decl->uses.items[i];
        if (use->decl->walked == PROGRESS_STARTED)
            FAIL(cx, use->at, "'%s' calls itself, and WGSL has no recursion", use->name->text);
        refuse_recursion(cx, use->decl);
    }
    decl->walked = PROGRESS_DONE;
    wgsl_ascend(cx);
}

static void check_ids(struct wgsl_checker *c)
{
    const struct decl **owners = NULL;
    for (size_t i = 0; i < c->module->decls.count; i++) {
        struct decl *decl = c->global = c->module->decls.items[i];
        const struct attribute *attribute = wgsl_attribute(decl, "id");
        if (!attribute)
            continue;
        uint32_t id = wgsl_check_number(c, attribute->arguments.items[0], "@id", 0, ID_COUNT - 1);
        owners = owners ? owners : MAKE(c->cx, const struct decl *, ID_COUNT);
        if (owners[id])
            FAIL(c->cx, attribute->at, "'%s' already has the id %u", owners[id]->name->text, id);
        owners[id] = decl;
        decl->id = id;
    }
}

void wgsl_check(struct context *cx, struct ast_module *module, const struct wgsl_params *params)
{
    struct wgsl_checker c = {.cx = cx, .module = module, .params = params};
    struct decl **decls = module->decls.items;
    size_t count = module->decls.count;
    wgsl_declare_builtins(cx);
    for (size_t i = 0; i < count; i++)
        if (decls[i]->name)
            wgsl_declare(&c, decls[i]);

    /* Bodies come last, so that no local name is in scope while a global is checked. */
    for (size_t i = 0; i < count; i++)
        wgsl_check_global(&c, decls[i]);
    check_ids(&c);
    for (size_t i = 0; i < count; i++)
        if (decls[i]->body && !decls[i]->unsupported)
            check_isolated(&c, decls[i], check_body);
    for (size_t i = 0; i < count; i++)
        refuse_recursion(cx, decls[i]);
}
