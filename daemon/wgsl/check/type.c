/* Turns the way that a type is written into the type. */
#include <string.h>

#include "wgsl/check/check.h"

static void need_templates(const struct wgsl_checker *c, const struct ast_expr *e, size_t least,
                           size_t most, const char *example)
{
    if (e->templates.count < least || e->templates.count > most)
        FAIL(c->cx, e->at, "'%s' is written like %s%s", e->name->text, e->name->text, example);
}

static bool is_size(char digit)
{
    return digit >= '2' && digit <= '4';
}

const char *wgsl_parse_shape(const char *name, uint32_t *columns, uint32_t *rows)
{
    bool vector = strncmp(name, "vec", 3) == 0 && is_size(name[3]);
    bool matrix =
        strncmp(name, "mat", 3) == 0 && is_size(name[3]) && name[4] == 'x' && is_size(name[5]);
    if (!vector && !matrix)
        return NULL;
    const char *last = name + (matrix ? 5 : 3);
    *columns = matrix ? (uint32_t)(name[3] - '0') : 1;
    *rows = (uint32_t)(*last - '0');
    return last + 1;
}

/* By its name, or by the letter that ends a name like vec3f. */
static enum scalar scalar_named(const char *name, bool by_letter)
{
    static const struct {
        const char *name, *letter;
    } scalars[SCALAR_END] = {
        [SCALAR_I32] = {"i32", "i"}, [SCALAR_U32] = {"u32", "u"},    [SCALAR_F32] = {"f32", "f"},
        [SCALAR_F16] = {"f16", "h"}, [SCALAR_BOOL] = {"bool", NULL},
    };
    for (enum scalar scalar = SCALAR_NONE; scalar < SCALAR_END; scalar++) {
        const char *spelling = by_letter ? scalars[scalar].letter : scalars[scalar].name;
        if (spelling && strcmp(spelling, name) == 0)
            return scalar;
    }
    return SCALAR_NONE;
}

static struct type *find_numeric(struct wgsl_checker *c, const struct ast_expr *e)
{
    uint32_t columns = 1;
    uint32_t rows = 1;
    const char *suffix = wgsl_parse_shape(e->name->text, &columns, &rows);
    enum scalar scalar = scalar_named(suffix ? suffix : e->name->text, suffix);
    if (suffix && !*suffix) {
        need_templates(c, e, 1, 1, "<f32>");
        const struct type *element = wgsl_check_type(c, e->templates.items[0]);
        if (element->kind != TYPE_SCALAR)
            FAIL(c->cx, e->at, "%s is made of scalars, not of %s", e->name->text, element->name);
        scalar = element->scalar;
    } else if (scalar == SCALAR_NONE) {
        return NULL;
    } else {
        need_templates(c, e, 0, 0, ", with no template list");
    }
    if (columns > 1 && !is_float(scalar))
        FAIL(c->cx, e->at, "a matrix is made of f32 or f16");
    if (scalar == SCALAR_F16 && !c->module->f16)
        FAIL(c->cx, e->at, "f16 needs 'enable f16;' at the top of the source");
    return wgsl_numeric_type(c->cx, scalar, columns, rows);
}

struct type *wgsl_check_array(struct wgsl_checker *c, uint32_t at, struct type *element,
                              uint32_t count, const struct ast_expr *length)
{
    if (element->kind == TYPE_POINTER || element->unsized || element->length)
        FAIL(c->cx, at, "an array cannot hold %s", element->name);
    return wgsl_array_type(c->cx, at, element, count, length);
}

static struct type *check_array(struct wgsl_checker *c, const struct ast_expr *e)
{
    need_templates(c, e, 1, 2, "<f32> or array<f32, 4>");
    struct type *element = wgsl_check_type(c, e->templates.items[0]);
    if (e->templates.count == 1)
        return wgsl_check_array(c, e->at, element, 0, NULL);
    struct ast_expr *length = e->templates.items[1];
    uint32_t count = wgsl_check_count(c, length, "an array's length");
    return wgsl_check_array(c, e->at, element, count, length->stage == STAGE_CONST ? NULL : length);
}

static struct type *check_atomic(struct wgsl_checker *c, const struct ast_expr *e)
{
    need_templates(c, e, 1, 1, "<u32>");
    struct type *element = wgsl_check_type(c, e->templates.items[0]);
    if (element->kind != TYPE_SCALAR || !is_integer(element->scalar))
        FAIL(c->cx, e->at, "an atomic holds i32 or u32, not %s", element->name);
    return wgsl_atomic_type(c->cx, element);
}

static bool is_word(const struct ast_expr *e, const char *word)
{
    return e->kind == EXPR_NAME && e->templates.count == 0 && strcmp(e->name->text, word) == 0;
}

enum address_space wgsl_check_space(const struct wgsl_checker *c, const struct ast_expr *e)
{
    for (enum address_space space = SPACE_FUNCTION; space <= SPACE_IMMEDIATE; space++)
        if (is_word(e, wgsl_space_name(space)))
            return space;
    if (is_word(e, "push_constant"))
        return SPACE_IMMEDIATE;
    FAIL(c->cx, e->at,
         "expected an address space: function, private, workgroup, uniform, storage, immediate or "
         "push_constant");
}

/* Why the memory cannot hold the type, or NULL. */
static const char *why_not_storable(enum address_space space, const struct type *type,
                                    bool writable)
{
    bool is_shared = space == SPACE_WORKGROUP || space == SPACE_STORAGE;
    if (type->kind == TYPE_POINTER)
        return "a pointer cannot be stored; bind it with 'let'";
    if (type->unsized && space != SPACE_STORAGE)
        return "only storage has arrays of no fixed length";
    if (type->length && space != SPACE_WORKGROUP)
        return "only workgroup arrays take their length from an override";
    if (type->has_atomic && (!is_shared || !writable))
        return "atomics must be in workgroup or read_write storage";
    if (!type->shareable && space >= SPACE_UNIFORM)
        return "a bool has no layout; use u32";
    return NULL;
}

struct type *wgsl_check_pointer(struct wgsl_checker *c, uint32_t at, enum address_space space,
                                struct type *target, const struct ast_expr *access)
{
    if (access && space != SPACE_STORAGE)
        FAIL(c->cx, access->at, "only storage takes an access mode");
    if (access && !is_word(access, "read") && !is_word(access, "read_write"))
        FAIL(c->cx, access->at, "expected an access mode: read or read_write");
    bool writable = access ? is_word(access, "read_write") : space <= SPACE_WORKGROUP;

    const char *why = why_not_storable(space, target, writable);
    if (why)
        FAIL(c->cx, at, "%s memory cannot hold %s: %s", wgsl_space_name(space), target->name, why);
    if (space <= SPACE_PRIVATE && target->size > MAX_VALUE_BYTES)
        FAIL(c->cx, at, "%s takes %u bytes, and the limit in %s memory is %d", target->name,
             target->size, wgsl_space_name(space), MAX_VALUE_BYTES);
    return wgsl_pointer_type(c->cx, space, target, writable);
}

static struct type *check_ptr(struct wgsl_checker *c, const struct ast_expr *e)
{
    need_templates(c, e, 2, 3, "<function, f32>");
    struct ast_expr *const *items = e->templates.items;
    enum address_space space = wgsl_check_space(c, items[0]);
    return wgsl_check_pointer(c, e->at, space, wgsl_check_type(c, items[1]),
                              e->templates.count > 2 ? items[2] : NULL);
}

struct type *wgsl_find_type(struct wgsl_checker *c, struct ast_expr *e)
{
    const struct decl *decl = wgsl_resolve(c, e);
    if (decl)
        return decl->kind == DECL_STRUCT || decl->kind == DECL_ALIAS ? decl->type : NULL;
    if (strcmp(e->name->text, "array") == 0)
        return check_array(c, e);
    if (strcmp(e->name->text, "atomic") == 0)
        return check_atomic(c, e);
    return strcmp(e->name->text, "ptr") == 0 ? check_ptr(c, e) : find_numeric(c, e);
}

struct type *wgsl_check_type(struct wgsl_checker *c, struct ast_expr *e)
{
    if (e->kind != EXPR_NAME)
        FAIL(c->cx, e->at, "expected a type");
    wgsl_descend(c->cx, e->at);
    struct type *type = wgsl_find_type(c, e);
    if (!type)
        wgsl_unknown(c, e, "a type");
    wgsl_ascend(c->cx);
    return type;
}
