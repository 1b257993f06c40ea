/* Collects the lines of the GLSL, and makes up its names. */
#include <string.h>

#include "wgsl/emit/emit.h"

void wgsl_add_line(struct wgsl_emitter *em, line_list *list, const char *line)
{
    em->bytes += strlen(line) + 1;
    if (em->bytes > MAX_GLSL_BYTES)
        FAIL(em->cx, NOWHERE, "the shader comes to more than the limit of %d MiB of GLSL",
             MAX_GLSL_BYTES >> 20);
    APPEND(em->cx, list, line);
}

const char *wgsl_fresh_name(struct wgsl_emitter *em, char prefix)
{
    return wgsl_format(em->cx, "%c%u", prefix, em->names++);
}

/* WGSL has no recursion, so a global works as well as a local, and drivers make it local again. */
const char *wgsl_emit_variable(struct wgsl_emitter *em, struct type *type, const char *value,
                               bool escapes)
{
    const char *type_name = wgsl_emit_type(em, type);
    const char *name = wgsl_fresh_name(em, 'v');
    if (escapes) {
        HEAD(em, "%s %s;", type_name, name);
        CODE(em, "%s = %s;", name, value);
    } else {
        CODE(em, "%s %s = %s;", type_name, name, value);
    }
    return name;
}
