/* The Python dictionary that a .npy header holds:
 * {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), } */
#include "proto/formats/npy_dict.h"

#include <inttypes.h>
#include <string.h>

static const char kind_letters[] = {
    [DTYPE_KIND_BOOL] = 'b',
    [DTYPE_KIND_UNSIGNED] = 'u',
    [DTYPE_KIND_SIGNED] = 'i',
    [DTYPE_KIND_FLOAT] = 'f',
};

struct dict_reader {
    const char *at, *end;
    struct npy_header *header;
    struct error *err;
};

/* Longer strings are cut, since none that we know comes near this. */
struct word {
    char chars[32];
};

static enum status expected(const struct dict_reader *reader, const char *what)
{
    int shown = reader->end - reader->at < 24 ? (int)(reader->end - reader->at) : 24;
    return error_set(reader->err, STATUS_BAD_REQUEST,
                     "the .npy header is damaged: expected %s at \"%.*s\"; save the array again",
                     what, shown, reader->at);
}

static bool next_is_one_of(const struct dict_reader *reader, const char *set)
{
    return reader->at < reader->end && *reader->at != '\0' && strchr(set, *reader->at);
}

static void skip_spaces(struct dict_reader *reader)
{
    while (next_is_one_of(reader, " \t\r\n"))
        reader->at++;
}

/* Steps over the token, and the spaces after it, if it comes next. */
static bool take(struct dict_reader *reader, const char *token)
{
    size_t length = strlen(token);
    if ((size_t)(reader->end - reader->at) < length || memcmp(reader->at, token, length) != 0)
        return false;
    reader->at += length;
    skip_spaces(reader);
    return true;
}

static enum status read_string(struct dict_reader *reader, struct word *out)
{
    *out = (struct word){""};
    (void)take(reader, "u"); /* Python 2's mark for Unicode. */
    if (!next_is_one_of(reader, "'\""))
        return expected(reader, "a string");
    const char quote[] = {*reader->at++, '\0'};
    for (size_t length = 0; !take(reader, quote); reader->at++) {
        if (reader->at == reader->end || *reader->at == '\0')
            return expected(reader, "a closing quote");
        if (length < sizeof out->chars - 1)
            out->chars[length++] = *reader->at;
    }
    return STATUS_OK;
}

static const char *unsupported_advice(char kind_letter)
{
    switch (kind_letter) {
    case 'c':
        return "complex numbers; save the real and imaginary parts as floats";
    case 'S':
    case 'U':
        return "strings; convert them to numbers with astype";
    case 'O':
        return "pickled Python objects; convert them to numbers with astype";
    case 'M':
    case 'm':
        return "dates or times; convert them with astype('int64')";
    case 'V':
        return "elements of no stated type; send them as raw bytes, with dtype= and shape=";
    default:
        return "elements of a type that has no dtype here; convert them with astype";
    }
}

static enum status read_descr(struct dict_reader *reader)
{
    if (next_is_one_of(reader, "[("))
        return error_set(reader->err, STATUS_UNSUPPORTED,
                         "the .npy file holds a structured array; save each field on its own");
    struct word descr;
    TRY(read_string(reader, &descr));
    const char *type = descr.chars + (strspn(descr.chars, "<>|=") > 0);
    for (enum dtype dtype = DTYPE_NONE + 1; dtype < DTYPE_END; dtype++) {
        char ours[] = {kind_letters[dtype_kind(dtype)], (char)('0' + dtype_size(dtype)), '\0'};
        if (strcmp(type, dtype == DTYPE_BF16 ? "V2" : ours) == 0) {
            reader->header->untyped = dtype == DTYPE_BF16;
            reader->header->type.dtype = dtype;
            reader->header->big_endian = descr.chars[0] == '>' && dtype_size(dtype) > 1;
            return STATUS_OK;
        }
    }
    return error_set(reader->err, STATUS_UNSUPPORTED, "the .npy file's descr is '%s': it holds %s",
                     descr.chars, unsupported_advice(type[0]));
}

static enum status read_order(struct dict_reader *reader)
{
    reader->header->fortran_order = take(reader, "True");
    if (!reader->header->fortran_order && !take(reader, "False"))
        return expected(reader, "True or False");
    return STATUS_OK;
}

static enum status read_extent(struct dict_reader *reader)
{
    static const char digits[] = "0123456789";
    if (!next_is_one_of(reader, digits))
        return expected(reader, "an extent of the shape, from 0 up,");
    uint64_t extent = 0;
    for (; next_is_one_of(reader, digits); reader->at++) {
        /* Stop at the top, where shape_check refuses it, rather than wrap. */
        bool fits = extent < UINT64_MAX / 10;
        extent = fits ? extent * 10 + (uint64_t)(*reader->at - '0') : UINT64_MAX;
    }
    (void)take(reader, "L"); /* Python 2's mark for a long integer. */
    skip_spaces(reader);
    return shape_append(&reader->header->type.shape, extent, reader->err);
}

static enum status read_shape(struct dict_reader *reader)
{
    if (!take(reader, "("))
        return expected(reader, "a tuple");
    while (!take(reader, ")")) {
        TRY(read_extent(reader));
        if (!take(reader, ",") && !next_is_one_of(reader, ")"))
            return expected(reader, "',' or ')'");
    }
    return shape_check(&reader->header->type.shape, reader->err);
}

static const struct {
    const char *key;
    enum status (*read)(struct dict_reader *reader);
} entries[] = {{"descr", read_descr}, {"fortran_order", read_order}, {"shape", read_shape}};

static enum status read_entry(struct dict_reader *reader, bool seen[COUNT_OF(entries)])
{
    struct dict_reader start = *reader;
    struct word key;
    TRY(read_string(reader, &key));
    if (!take(reader, ":"))
        return expected(reader, "':'");
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        if (!seen[i] && strcmp(key.chars, entries[i].key) == 0) {
            seen[i] = true;
            return entries[i].read(reader);
        }
    }
    return expected(&start, "'descr', 'fortran_order' or 'shape', once each,");
}

enum status npy_dict_read(const char *chars, size_t length, struct npy_header *out,
                          struct error *err)
{
    struct dict_reader reader = {.at = chars, .end = chars + length, .header = out, .err = err};
    bool seen[COUNT_OF(entries)] = {false};
    out->type = (struct array_type){0};

    skip_spaces(&reader);
    if (!take(&reader, "{"))
        return expected(&reader, "'{'");
    while (!take(&reader, "}")) {
        TRY(read_entry(&reader, seen));
        if (!take(&reader, ",") && !next_is_one_of(&reader, "}"))
            return expected(&reader, "',' or '}'");
    }
    if (reader.at != reader.end)
        return expected(&reader, "only spaces");
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        if (!seen[i])
            return error_set(err, STATUS_BAD_REQUEST,
                             "the .npy header is damaged: it lacks '%s'; save the array again",
                             entries[i].key);
    }
    return STATUS_OK;
}

void npy_dict_write(struct text *out, const struct array_type *type, bool fortran_order)
{
    size_t size = dtype_size(type->dtype);
    text_printf(out, "{'descr': '%c%c%zu', 'fortran_order': %s, 'shape': (", size > 1 ? '<' : '|',
                kind_letters[dtype_kind(type->dtype)], size, fortran_order ? "True" : "False");
    for (unsigned axis = 0; axis < type->shape.rank; axis++)
        text_printf(out, "%s%" PRIu64, axis > 0 ? ", " : "", type->shape.dims[axis]);
    text_append(out, type->shape.rank == 1 ? ",), }" : "), }");
}
