/* However deep, large or damaged a source is, the worst that happens is that it is refused. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/text/text.h"
#include "support.h"

/* A source that is a start, so many openings, a middle, as many closings and an end. In an
 * opening, $ is its number and ? is the next. In the middle, $ is the count. */
struct growth {
    const char *start, *opening, *middle, *closing, *end;
    unsigned count;
    const char *message; /* NULL if it is within the limits. */
};

static const struct growth growths[] = {
    {MAIN "{ let a = ", "(", "1", ")", "; }", 50000, "depth limit of 512"},
    {MAIN "{ let a = ", "- ", "1", "", "; }", 50000, "depth limit of 512"},
    {MAIN "{ let a = 1", "+ 1", "", "", "; }", 50000, "depth limit of 512"},
    {MAIN "{ let a = vec2(1)", ".xy", "", "", "; }", 50000, "depth limit of 512"},
    {MAIN "{ var a: ", "array<", "f32", ",1>", "; }", 50000, "depth limit of 512"},
    {MAIN, "{", "", "}", "", 50000, "depth limit of 512"},
    {MAIN "{", "if true {} else ", "{}", "", "}", 5000, "depth limit of 512"},
    {"", "const a$ = a?;", "const a$ = 1;", "", "", 5000, "depth limit of 512"},
    {"", "alias a$ = a?;", "alias a$ = f32;", "", "", 5000, "depth limit of 512"},
    {"", "fn f$() { f?(); }", "fn f$() {}", "", "", 5000, "depth limit of 512"},
    {"const a0 = 1;", "const a? = array(a$);", "", "", "", 100, "depth limit of 32"},
    {"const a0 = 1;", "const a? = array(a$, a$);", "", "", "", 30, "limit for a value"},
    {"alias S0 = f32;", "struct S? { a: S$, b: S$ }", "", "", "", 30, "limit is 16384"},
    {"alias S0 = f32;", "alias S? = array<S$, 65536>;", "", "", "", 3, "limit is 2147483647"},
    {"struct S {", "a$: f32,", "}", "", "", 2000, "limit of 1023 members"},
    {MAIN "{ switch 1 {", "case $ {}", "default {} } }", "", "", 2000, "limit is 1023"},
    {"const ", "a", "= 1;", "", "", 2000, "limit is 1024"},
    {"", "        ", "", "", "", 200000, "limit for WGSL is 1048576"},
    /* Each call doubles the copies of the next function. */
    {"alias P = ptr<function, i32>;" MAIN "{ var x = 0; f0(&x, &x, &x, &x, &x, &x, &x, &x); }",
     "fn f$(a: P, b: P, c: P, d: P, e: P, f: P, g: P, h: P) { var x = 0; var y = 0;"
     "f?(b, c, d, e, f, g, h, &x); f?(&y, a, b, c, d, e, f, g); f?(h, a, b, c, d, e, f, g); }",
     "fn f$(a: P, b: P, c: P, d: P, e: P, f: P, g: P, h: P) {}", "", "", 40, "more than the limit"},

    {MAIN "{ var a = 1; a = a", "% a", "", "", "; }", 400, NULL},
    {MAIN "{ var a = 1; let b = a > 0", "&& a % ? > 0", "", "", "; }", 100, NULL},
    {MAIN "{ var a = 1;", "while a > 0 {", "a--;", "}", "}", 127, NULL},
    {MAIN "{ var a = 1; a = array(", "$,", ")[a]; }", "", "", 2047, NULL},
    {"", "/*", "", "*/", MAIN "{}", 50000, NULL},
};

static void expand(struct text *text, const char *pattern, unsigned number)
{
    for (const char *p = pattern; *p; p++) {
        if (*p == '$' || *p == '?')
            text_printf(text, "%u", number + (*p == '?'));
        else
            text_append_bytes(text, p, 1);
    }
}

TEST(growth_ends_at_a_limit_that_is_named)
{
    for (const struct growth *g = growths; g < growths + COUNT_OF(growths); g++) {
        struct text text = {0};
        text_append(&text, g->start);
        for (unsigned i = 0; i < g->count; i++)
            expand(&text, g->opening, i);
        expand(&text, g->middle, g->count);
        for (unsigned i = 0; i < g->count; i++)
            text_append(&text, g->closing);
        text_append(&text, g->end);

        struct wgsl_params params = {.source = text.chars};
        struct outcome outcome = g->message ? translate(params) : translate_well(params);
        if (g->message && !strstr(outcome.err.detail, g->message))
            fail_msg("'%s' gave: %s", g->opening, outcome.err.detail);
        arena_free(&outcome.arena);
        text_free(&text);
    }
}

static size_t random_below(unsigned *seed, size_t end)
{
    return (size_t)rand_r(seed) % end;
}

/* A word, or one other byte, somewhere in the text. */
static size_t random_piece(unsigned *seed, const char *text, size_t *size)
{
    size_t start = random_below(seed, strlen(text));
    while (start > 0 && isalnum((unsigned char)text[start]) &&
           isalnum((unsigned char)text[start - 1]))
        start--;
    *size = 1;
    while (isalnum((unsigned char)text[start]) && isalnum((unsigned char)text[start + *size]))
        ++*size;
    return start;
}

static unsigned setting(const char *name, unsigned otherwise)
{
    const char *text = getenv(name);
    return text ? (unsigned)strtoul(text, NULL, 10) : otherwise;
}

/* WGSL_SEED and WGSL_ROUNDS make this a longer search. */
TEST(a_damaged_program_is_refused_or_compiles)
{
    unsigned seed = setting("WGSL_SEED", 1);
    struct arena arena = {0};
    size_t refused = 0;
    for (const char **source = read_programs(&arena); *source; source++) {
        for (unsigned round = setting("WGSL_ROUNDS", 60); round > 0; round--) {
            size_t cut_size;
            size_t graft_size;
            size_t cut = random_piece(&seed, *source, &cut_size);
            size_t graft = random_piece(&seed, *source, &graft_size);
            struct text text = {0};
            text_append_bytes(&text, *source, cut);
            text_append_bytes(&text, *source + graft, round % 8 == 0 ? 0 : graft_size);
            text_append(&text, round % 16 == 1 ? "" : *source + cut + cut_size);

            struct outcome outcome = translate((struct wgsl_params){.source = text.chars});
            if (outcome.status == STATUS_OK)
                assemble(&outcome.arena, outcome.wgsl.glsl);
            else
                assert_int_equal(outcome.wgsl.diagnostics.count, 1);
            refused += outcome.status != STATUS_OK;
            arena_free(&outcome.arena);
            text_free(&text);
        }
    }
    assert_true(refused > 0);
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(growth_ends_at_a_limit_that_is_named),
        cmocka_unit_test(a_damaged_program_is_refused_or_compiles),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
