/* Chooses among the overloads of an operator or a built-in function. */
#include <ctype.h>
#include <string.h>

#include "wgsl/builtins/builtin.h"

/* What the letters of one row stand for so far. */
struct match {
    struct context *cx;
    enum scalar scalar;            /* S */
    uint32_t sizes['z' - 'a' + 1]; /* 0 until an argument decides. */
    struct type *target;           /* P */
};

static enum scalar scalar_of(const struct match *m, char letter)
{
    static const char letters[] = {[SCALAR_I32] = 'i',
                                   [SCALAR_U32] = 'u',
                                   [SCALAR_F32] = 'f',
                                   [SCALAR_F16] = 'h',
                                   [SCALAR_BOOL] = 'b'};
    const char *found = memchr(letters, letter, sizeof letters);
    return found ? (enum scalar)(found - letters) : m->scalar;
}

/* The columns and rows that a word spells, each as a letter or a digit. */
static void shape_of(const char *word, char shape[2])
{
    size_t count = strcspn(word + 1, " ");
    shape[0] = shape[1] = '1';
    memcpy(shape + 2 - count, word + 1, count);
}

static uint32_t size_of(const struct match *m, char letter)
{
    return isdigit((unsigned char)letter) ? (uint32_t)(letter - '0') : m->sizes[letter - 'a'];
}

static bool match_size(struct match *m, char letter, uint32_t size)
{
    if (size_of(m, letter) == 0 && (size > 1 || letter == 'n'))
        m->sizes[letter - 'a'] = size;
    return size_of(m, letter) == size;
}

static struct type *numeric_type(const struct match *m, const char *word)
{
    char shape[2];
    shape_of(word, shape);
    return wgsl_numeric_type(m->cx, scalar_of(m, *word), size_of(m, shape[0]),
                             size_of(m, shape[1]));
}

static bool match_pointer(struct match *m, char letter, const struct type *pointer)
{
    struct type *target = pointer->element;
    bool atomic = target->kind == TYPE_ATOMIC;
    m->target = atomic ? target->element : target;
    if (letter == 'A')
        return atomic && target->scalar == m->scalar;
    if (letter == 'L')
        return target->kind == TYPE_ARRAY && target->unsized;
    return letter == 'P' && pointer->space == SPACE_WORKGROUP && m->target->constructible;
}

/* Returns the type that the argument converts to for this parameter, or NULL if it does not fit. */
static struct type *match_argument(struct match *m, const char *word, struct type *type)
{
    if (type->kind == TYPE_POINTER)
        return match_pointer(m, *word, type) ? type : NULL;
    char shape[2];
    shape_of(word, shape);
    bool fits = !strchr("ALP", *word) && is_numeric(type) &&
                wgsl_scalar_converts(type->scalar, scalar_of(m, *word)) &&
                match_size(m, shape[0], columns_of(type)) && match_size(m, shape[1], rows_of(type));
    return fits ? numeric_type(m, word) : NULL;
}

static struct type *result_type(const struct match *m, const char *word)
{
    switch (*word) {
    case '\0':
        return NULL;
    case 'P':
        return m->target;
    case 'F':
        return wgsl_result_type(m->cx, RESULT_FREXP, numeric_type(m, word));
    case 'M':
        return wgsl_result_type(m->cx, RESULT_MODF, numeric_type(m, word));
    case 'E':
        return wgsl_result_type(m->cx, RESULT_EXCHANGE, numeric_type(m, word));
    default:
        return numeric_type(m, word);
    }
}

static const char *next_word(const char *word)
{
    word += strcspn(word, " ");
    return word + (*word == ' ');
}

static bool match_row(struct match *m, const expr_list *arguments, struct overload *out)
{
    const char *word = out->builtin->parameters;
    size_t i = 0;
    for (; *word && i < arguments->count; i++, word = next_word(word)) {
        out->parameters[i] = match_argument(m, word, arguments->items[i]->type);
        if (!out->parameters[i])
            return false;
    }
    if (*word || i < arguments->count)
        return false;
    out->scalar = m->scalar;
    out->result = result_type(m, out->builtin->result);
    return true;
}

static noreturn void refuse(struct context *cx, const struct ast_expr *call)
{
    const char *types[MAX_ARGUMENTS + 1];
    size_t count = 0;
    for (; count < call->operands.count && count < COUNT_OF(types); count++)
        types[count] = count < MAX_ARGUMENTS ? call->operands.items[count]->type->name : "...";

    const char *name = call->name->text;
    if (isalpha((unsigned char)*name))
        FAIL(cx, call->at, "%s cannot take (%s)", name, wgsl_join(cx, types, count, ", "));
    FAIL(cx, call->at, "'%s' cannot take %s", name, wgsl_join(cx, types, count, " and "));
}

/* Rows and scalars are both in the order of preference, so the first that fits is the best. */
struct overload wgsl_choose_overload(struct context *cx, const struct ast_expr *call)
{
    bool constant = true;
    for (size_t i = 0; i < call->operands.count; i++)
        constant &= call->operands.items[i]->stage == STAGE_CONST;

    struct overload overload = {.builtin = call->name->builtin};
    for (; strcmp(overload.builtin->name, call->name->text) == 0; overload.builtin++) {
        for (enum scalar scalar = SCALAR_ABSTRACT_INT; scalar < SCALAR_END; scalar++) {
            bool allowed =
                (overload.builtin->scalars >> scalar & 1) && (constant || !is_abstract(scalar));
            if (allowed &&
                match_row(&(struct match){.cx = cx, .scalar = scalar}, &call->operands, &overload))
                return overload;
        }
    }
    refuse(cx, call);
}
