/* A table of the languages' names. */
#include "base/device/language.h"

#include <strings.h>

static const char *const names[] = {
    [LANGUAGE_UNKNOWN] = "",
    [LANGUAGE_GLSL] = "glsl",
    [LANGUAGE_WGSL] = "wgsl",
    [LANGUAGE_SPIRV] = "spirv",
};

const char *language_name(enum language language)
{
    return names[language];
}

enum language language_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcasecmp(name, names[i]) == 0)
            return (enum language)i;
    return LANGUAGE_UNKNOWN;
}

enum status language_parse(const char *name, enum language *out, struct error *err)
{
    *out = language_find(name);
    if (*out != LANGUAGE_UNKNOWN)
        return STATUS_OK;
    return error_set(err, STATUS_INVALID_ARGUMENT,
                     "there is no language \"%.64s\"; it can be one of: glsl, wgsl, spirv", name);
}
