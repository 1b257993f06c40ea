/* Writes an operator or a built-in function by filling in the GLSL template of its row. */
#include <string.h>

#include "wgsl/builtins/builtin.h"
#include "wgsl/emit/emit.h"

/* A bit for each argument that the pattern names twice, or in a loop. */
static unsigned repeated_arguments(const char *pattern)
{
    unsigned seen = strstr(pattern, "for (") ? ~0U : 0;
    unsigned repeated = 0;
    for (const char *p = strchr(pattern, '$'); p; p = strchr(p + 1, '$')) {
        unsigned bit = p[1] >= '0' && p[1] < '0' + MAX_ARGUMENTS ? 1U << (p[1] - '0') : 0;
        repeated |= seen & bit;
        seen |= bit;
    }
    return repeated;
}

static const char *fill(struct wgsl_emitter *em, const struct ast_expr *e, char hole,
                        const char *const *arguments, const char *result)
{
    if (hole == 'R')
        return result;
    if (hole == 'T')
        return wgsl_emit_type(em, e->type);
    if (hole != 'B' && hole != 'U')
        return arguments[hole - '0'];
    return wgsl_emit_type(em, wgsl_numeric_type(em->cx, hole == 'B' ? SCALAR_BOOL : SCALAR_U32, 1,
                                                e->operands.items[0]->type->count));
}

const char *wgsl_emit_builtin(struct wgsl_emitter *em, const struct ast_expr *e)
{
    const char *pattern = e->builtin->glsl;
    const char **arguments = wgsl_emit_operands(em, e, repeated_arguments(pattern)).texts;
    const char *result = strstr(pattern, "$R") ? wgsl_fresh_name(em, 'v') : NULL;

    line_list pieces = {0};
    for (const char *hole = strchr(pattern, '$'); hole; hole = strchr(pattern, '$')) {
        APPEND(em->cx, &pieces, wgsl_copy(em->cx, pattern, (size_t)(hole - pattern)));
        APPEND(em->cx, &pieces, fill(em, e, hole[1], arguments, result));
        pattern = hole + 2;
    }
    APPEND(em->cx, &pieces, pattern);
    const char *text = wgsl_join(em->cx, pieces.items, pieces.count, "");

    if (result) {
        CODE(em, "%s %s; %s;", wgsl_emit_type(em, e->type), result, text);
        return result;
    }
    if (!e->type) {
        CODE(em, "%s;", text);
        return "";
    }
    return e->builtin->effects ? wgsl_emit_variable(em, e->type, text, false) : text;
}
