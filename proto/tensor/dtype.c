/* The names and properties of element types. */
#include "proto/tensor/dtype.h"

static const struct {
    const char *name;
    const char *numpy_name;
    size_t size;
    enum dtype_kind kind;
} dtypes[DTYPE_END] = {
    [DTYPE_NONE] = {.name = "none"},
#define X(name, text, numpy, bytes, kind) [DTYPE_##name] = {text, numpy, bytes, DTYPE_KIND_##kind},
#include "proto/tables/dtypes.def"
#undef X
};

static const char all_names[] = ""
#define X(name, text, numpy, bytes, kind) " " text
#include "proto/tables/dtypes.def"
#undef X
    ;

const char *dtype_name(enum dtype dtype)
{
    return dtypes[dtype].name;
}

size_t dtype_size(enum dtype dtype)
{
    return dtypes[dtype].size;
}

enum dtype_kind dtype_kind(enum dtype dtype)
{
    return dtypes[dtype].kind;
}

/* Not strcasecmp: in a Turkish locale, "I8" is not "i8". */
static bool equal_in_any_case(const char *text, const char *lower)
{
    for (; *lower; text++, lower++) {
        int folded = *text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text;
        if (folded != *lower)
            return false;
    }
    return *text == '\0';
}

enum status dtype_parse(const char *text, enum dtype *out, struct error *err)
{
    for (enum dtype dtype = DTYPE_NONE + 1; dtype < DTYPE_END; dtype++) {
        if (equal_in_any_case(text, dtypes[dtype].name) ||
            equal_in_any_case(text, dtypes[dtype].numpy_name)) {
            *out = dtype;
            return STATUS_OK;
        }
    }
    return error_set(err, STATUS_BAD_REQUEST, "dtype \"%.64s\" is unknown; use one of%s", text,
                     all_names);
}
