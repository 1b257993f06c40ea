/* GLSL must open with #version, and a WGSL kernel must have an attribute. For a source with
 * neither, weaker signs choose the compiler that will give the most useful error. */
#include "compiler/language.h"

#include <string.h>

static bool starts_with(const char *at, const char *end, const char *prefix)
{
    return (size_t)(end - at) >= strlen(prefix) && memcmp(at, prefix, strlen(prefix)) == 0;
}

/* The last byte of the comment that starts at `at`, or else `at`. */
static const char *skip_comment(const char *at, const char *end)
{
    const char *closer = starts_with(at, end, "//") ? "\n" : starts_with(at, end, "/*") ? "*/" : "";
    if (!*closer)
        return at;
    const char *found = memmem(at + 2, (size_t)(end - at - 2), closer, strlen(closer));
    return (found ? found + strlen(closer) : end) - 1;
}

enum language language_of(const char *bytes, size_t size)
{
    const char *end = bytes + size;
    if (starts_with(bytes, end, "\x03\x02\x23\x07") || starts_with(bytes, end, "\x07\x23\x02\x03"))
        return LANGUAGE_SPIRV;
    if (memchr(bytes, '\0', size))
        return LANGUAGE_UNKNOWN;

    enum language likely = LANGUAGE_UNKNOWN;
    for (const char *at = bytes; at < end; at = skip_comment(at, end) + 1) {
        if (starts_with(at, end, "#version"))
            return LANGUAGE_GLSL;
        if (*at == '@')
            return LANGUAGE_WGSL;
        if (!likely && (*at == '#' || starts_with(at, end, "void ")))
            likely = LANGUAGE_GLSL;
        if (!likely && starts_with(at, end, "fn "))
            likely = LANGUAGE_WGSL;
    }
    return likely;
}
