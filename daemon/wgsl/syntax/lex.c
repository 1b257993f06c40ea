/* Cuts WGSL into tokens, and tells the brackets of template lists from comparisons. */
#include "wgsl/syntax/lex.h"

#include <ctype.h>
#include <string.h>

#include "proto/base/utf8.h"
#include "wgsl/syntax/characters.h"

static const char keywords[] =
    "_ alias break case const const_assert continue continuing default diagnostic discard else "
    "enable false fn for if let loop override requires return struct switch true var while";

static const char reserved_words[] =
    "NULL Self abstract active alignas alignof as asm asm_fragment async attribute auto await "
    "become cast catch class co_await co_return co_yield coherent column_major common compile "
    "compile_fragment concept const_cast consteval constexpr constinit crate debugger decltype "
    "delete demote demote_to_helper do dynamic_cast enum explicit export extends extern external "
    "fallthrough filter final finally friend from fxgroup get goto groupshared highp impl "
    "implements import inline instanceof interface layout lowp macro macro_rules match mediump "
    "meta mod module move mut mutable namespace new nil noexcept noinline nointerpolation "
    "non_coherent noncoherent noperspective null nullptr of operator package packoffset partition "
    "pass patch pixelfragment precise precision premerge priv protected pub public readonly ref "
    "regardless register reinterpret_cast require resource restrict self set shared sizeof smooth "
    "snorm static static_assert static_cast std subroutine super target template this "
    "thread_local throw trait try type typedef typeid typename typeof union unless unorm unsafe "
    "unsized use using varying virtual volatile wgsl where with writeonly yield";

/* Longest first. ++ and -- are left to the parser, since a--b subtracts. */
static const char *const long_symbols[] = {
    "<<=", ">>=", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||",
    "->",  "+=",  "-=", "*=", "/=", "%=", "&=", "|=", "^="};
static const char short_symbols[] = "()[]{}<>.,:;@=+-*/%&|^!~";

/* A < after a word, which opens a template list if a > turns up to close it. */
struct template_candidate {
    size_t token;
    size_t nesting;
};

struct lexer {
    struct context *cx;
    const char *source, *next;
    ARRAY(struct wgsl_token) tokens;
    struct template_candidate candidates[MAX_DEPTH];
    size_t candidate_count;
    size_t nesting; /* In ( and [. */
};

static uint32_t here(const struct lexer *lx)
{
    return (uint32_t)(lx->next - lx->source);
}

static void mark_words(struct context *cx, const char *list, bool keyword)
{
    while (*list) {
        size_t size = strcspn(list, " ");
        struct symbol *name = wgsl_name(cx, list, size);
        name->keyword = keyword;
        name->reserved = true;
        list += size + (list[size] == ' ');
    }
}

static void check_encoding(struct context *cx, const char *source, size_t size)
{
    for (size_t at = 0; at < size; at += utf8_char_size(source + at))
        if (!source[at] || utf8_char_size(source + at) == 0)
            FAIL(cx, (uint32_t)at, "the byte 0x%02x cannot be here; save the source as UTF-8 text",
                 (unsigned char)source[at]);
}

static bool skip(struct lexer *lx, const char *text)
{
    bool found = strncmp(lx->next, text, strlen(text)) == 0;
    lx->next += found ? strlen(text) : 0;
    return found;
}

static void skip_block_comment(struct lexer *lx, uint32_t start)
{
    for (size_t open = 1; open > 0;) {
        if (skip(lx, "/*"))
            open++;
        else if (skip(lx, "*/"))
            open--;
        else if (!*lx->next++)
            FAIL(lx->cx, start, "this comment is never closed");
    }
}

static void skip_blanks(struct lexer *lx)
{
    for (const char *start = NULL; start != lx->next;) {
        start = lx->next;
        if (skip(lx, "//")) {
            while (*lx->next && !wgsl_line_break_size(lx->next))
                lx->next += utf8_char_size(lx->next);
        } else if (skip(lx, "/*")) {
            skip_block_comment(lx, here(lx) - 2);
        }
        lx->next += wgsl_blank_size(lx->next);
    }
}

static size_t symbol_size(const struct lexer *lx)
{
    for (size_t i = 0; i < COUNT_OF(long_symbols); i++)
        if (strncmp(lx->next, long_symbols[i], strlen(long_symbols[i])) == 0)
            return strlen(long_symbols[i]);
    if (strchr(short_symbols, *lx->next))
        return 1;
    if (isgraph((unsigned char)*lx->next))
        FAIL(lx->cx, here(lx), "'%c' has no meaning in WGSL%s", *lx->next,
             *lx->next == '#' ? ", which has no preprocessor; send what yours puts out" : "");
    FAIL(lx->cx, here(lx), "the character U+%04X has no meaning in WGSL",
         utf8_code_point(lx->next));
}

static bool has_candidate(const struct lexer *lx)
{
    return lx->candidate_count > 0 &&
           lx->candidates[lx->candidate_count - 1].nesting >= lx->nesting;
}

/* Keeps the candidates up to date, for the symbol that is about to be added. */
static void track_templates(struct lexer *lx, const struct wgsl_token *token)
{
    const char *symbol = token->name->text;
    size_t count = lx->tokens.count;
    if (strcmp(symbol, "<") == 0 && count > 0 && lx->tokens.items[count - 1].kind == TOKEN_WORD) {
        if (lx->candidate_count == MAX_DEPTH)
            FAIL(lx->cx, token->at, "more '<' are open than the depth limit of %d", MAX_DEPTH);
        lx->candidates[lx->candidate_count++] = (struct template_candidate){count, lx->nesting};
    } else if (wgsl_listed("( [", symbol)) {
        lx->nesting++;
    } else if (wgsl_listed(") ] && ||", symbol)) {
        while (has_candidate(lx))
            lx->candidate_count--;
        if (lx->nesting > 0 && !symbol[1])
            lx->nesting--;
    } else if (wgsl_listed("; { : = += -= *= /= %= &= |= ^= <<= >>=", symbol)) {
        lx->candidate_count = lx->nesting = 0;
    }
}

static struct wgsl_token next_token(struct lexer *lx)
{
    struct wgsl_token token = {.at = here(lx)};
    const char *text = lx->next;
    size_t size = 1;
    if (isdigit((unsigned char)text[text[0] == '.'])) {
        token.kind = TOKEN_NUMBER;
        size = wgsl_lex_number(lx->cx, text, &token);
    } else if (wgsl_word_size(text) > 0) {
        token.kind = TOKEN_WORD;
        size = wgsl_word_size(text);
    } else if (*text == '>' && has_candidate(lx)) {
        token.kind = TOKEN_TEMPLATE_END;
        lx->tokens.items[lx->candidates[--lx->candidate_count].token].kind = TOKEN_TEMPLATE_START;
    } else {
        token.kind = TOKEN_SYMBOL;
        size = symbol_size(lx);
    }
    if (size > MAX_NAME_BYTES)
        FAIL(lx->cx, token.at, "this word has %zu bytes, and the limit is %d", size,
             MAX_NAME_BYTES);
    token.name = wgsl_name(lx->cx, text, size);
    if (token.kind == TOKEN_SYMBOL)
        track_templates(lx, &token);
    lx->next += size;
    return token;
}

const struct wgsl_token *wgsl_lex(struct context *cx, const char *source, size_t size)
{
    check_encoding(cx, source, size);
    mark_words(cx, keywords, true);
    mark_words(cx, reserved_words, false);

    struct lexer lx = {.cx = cx, .source = source, .next = source};
    for (skip_blanks(&lx); *lx.next; skip_blanks(&lx)) {
        struct wgsl_token token = next_token(&lx);
        APPEND(cx, &lx.tokens, token);
    }
    struct wgsl_token end = {.kind = TOKEN_END, .at = here(&lx), .name = wgsl_name(cx, "", 0)};
    APPEND(cx, &lx.tokens, end);
    return lx.tokens.items;
}
