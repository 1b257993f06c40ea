/* Mutates source code by whole words and bracketed groups. */
#include <ctype.h>

#include "fuzz.h"

enum { MAX_PIECES = 2048, MAX_DONOR = 4096 };

enum kind { KIND_WORD, KIND_NUMBER, KIND_OPERATOR, KIND_GROUP, KIND_STATEMENT };

static const char *const numbers[] = {
    "0",
    "1",
    "2",
    "3",
    "31",
    "32",
    "(-1)",
    "0u",
    "1u",
    "1i",
    "0.0",
    "0.5",
    "1f",
    "1h",
    "65536",
    "2147483647",
    "(-2147483648)",
    "4294967295u",
    "9223372036854775807",
    "3e38",
    "1e308",
    "1e-45",
};
static const char *const operators[] = {"+", "-",  "*",  "/",  "%",  "&",  "|",
                                        "^", "<<", ">>", "==", "<=", "&&", "||"};

struct piece {
    enum kind kind;
    const char *start;
    size_t size;
};

struct pieces {
    struct piece items[MAX_PIECES];
    size_t count;
};

static bool is_word_char(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

/* Up to the bracket that closes the first one; 0 if there is none. */
static size_t group_size(const char *start, const char *end)
{
    size_t depth = 0;
    for (const char *at = start; at < end; at++) {
        depth += *at == '(';
        if (*at == ')' && depth > 0 && --depth == 0)
            return (size_t)(at + 1 - start);
    }
    return 0;
}

static void add(struct pieces *pieces, enum kind kind, const char *start, size_t size)
{
    if (pieces->count < MAX_PIECES && size > 0)
        pieces->items[pieces->count++] = (struct piece){kind, start, size};
}

static void find_pieces(const char *text, size_t size, struct pieces *out)
{
    const char *end = text + size, *statement = text;
    out->count = 0;
    for (const char *at = text, *next; at < end; at = next) {
        next = at + 1;
        if (is_word_char(*at)) {
            bool number = isdigit((unsigned char)*at);
            while (next < end && (is_word_char(*next) || (number && *next == '.')))
                next++;
            add(out, number ? KIND_NUMBER : KIND_WORD, at, (size_t)(next - at));
            if (next < end && *next == '(')
                add(out, KIND_GROUP, at, group_size(at, end));
        } else if (*at && strchr("+-*/%&|^", *at)) {
            add(out, KIND_OPERATOR, at, 1);
        } else if (*at && strchr(";{}", *at)) {
            if (*at == ';')
                add(out, KIND_STATEMENT, statement, (size_t)(next - statement));
            statement = next;
        }
    }
}

static bool fits(enum kind kind, enum kind place)
{
    return kind == place || (place == KIND_NUMBER && kind == KIND_WORD) ||
           (place <= KIND_NUMBER && kind == KIND_GROUP);
}

static struct piece find_substitute(struct piece old, const struct pieces *pool, unsigned *seed)
{
    const char *known = NULL;
    if (old.kind == KIND_OPERATOR)
        known = operators[(size_t)rand_r(seed) % COUNT_OF(operators)];
    else if (old.kind != KIND_STATEMENT && rand_r(seed) % (old.kind == KIND_NUMBER ? 2 : 8) == 0)
        known = numbers[(size_t)rand_r(seed) % COUNT_OF(numbers)];
    if (known)
        return (struct piece){old.kind, known, strlen(known)};

    for (size_t tries = 0; tries < pool->count; tries++) {
        struct piece piece = pool->items[(size_t)rand_r(seed) % pool->count];
        if (fits(piece.kind, old.kind))
            return piece;
    }
    return old;
}

size_t mutate_source(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
    static char donor[MAX_DONOR]; /* An earlier input, for pieces that this one lacks. */
    static size_t donor_size;
    static struct pieces pieces;
    char *text = (char *)bytes;
    find_pieces(text, size, &pieces);
    if (pieces.count == 0 || rand_r(&seed) % 4 == 0)
        return LLVMFuzzerMutate(bytes, size, room);

    struct piece old = pieces.items[(size_t)rand_r(&seed) % pieces.count];
    if (rand_r(&seed) % 4 == 0)
        find_pieces(donor, donor_size, &pieces);
    struct piece new = find_substitute(old, &pieces, &seed);
    if (size - old.size + new.size > room)
        return size;

    char *copy = fuzz_copy(new.start, new.size);
    if (size <= sizeof donor && rand_r(&seed) % 16 == 0)
        memcpy(donor, text, donor_size = size);
    size_t before = (size_t)(old.start - text);
    memmove(text + before + new.size, old.start + old.size, size - before - old.size);
    memcpy(text + before, copy, new.size);
    free(copy);
    return size - old.size + new.size;
}
