/* Names of buffers and namespaces, and the search for what a mistyped word meant. */
#include "proto/name.h"

#include <stdint.h>
#include <string.h>

/* Not isalnum, which follows the locale; nor strspn, which builds a table at every call. */
static bool is_letter_or_digit(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

static bool has_only_name_characters(const char *name)
{
    while (is_letter_or_digit(*name) || *name == '_' || *name == '.' || *name == '-')
        name++;
    return *name == '\0';
}

static enum status check_characters(const char *what, const char *name, struct error *err)
{
    size_t length = strlen(name);
    if (length > NAME_MAX_LENGTH)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "%s name \"%.40s...\" is %zu bytes long; shorten it to at most %d", what,
                         name, length, NAME_MAX_LENGTH);
    if (!has_only_name_characters(name))
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "%s name \"%s\" may hold only ASCII letters, digits, '_', '.' and '-'",
                         what, name);
    return STATUS_OK;
}

enum status name_check(const char *what, const char *name, struct error *err)
{
    TRY(check_characters(what, name, err));
    if (!is_letter_or_digit(name[0]))
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "%s name \"%s\" must start with a letter or a digit", what, name);
    return STATUS_OK;
}

enum status name_check_operand(const char *name, struct error *err)
{
    return name_is_temporary(name) ? check_characters("temporary", name, err)
                                   : name_check("buffer", name, err);
}

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Levenshtein's distance. Words are cut to a name's length, which bounds the work. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t a_length = strnlen(a, NAME_MAX_LENGTH);
    size_t b_length = strnlen(b, NAME_MAX_LENGTH);
    size_t row[NAME_MAX_LENGTH + 1];
    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (size_t i = 0; i < a_length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b_length; j++) {
            size_t replace = diagonal + (a[i] != b[j]);
            diagonal = row[j + 1];
            row[j + 1] = least(replace, least(row[j], row[j + 1]) + 1);
        }
    }
    return row[b_length];
}

const char *name_nearest(const char *word, const char *const *known, size_t count)
{
    const char *nearest = NULL;
    size_t nearest_distance = SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        size_t distance = edit_distance(word, known[i]);
        if (distance < nearest_distance) {
            nearest = known[i];
            nearest_distance = distance;
        }
    }
    return nearest;
}
