/* The token file: each token can be found and written back, and no refusal quotes the file. */
#include <inttypes.h>

#include "fuzz.h"
#include "http/auth/tokens.h"
#include "proto/text/name.h"

/* No message of ours has these, so one that does has taken them from the file. */
#define FOREIGN_CHARACTERS "~@!^&"

static void write_token(struct text *out, const struct auth_token *token)
{
    text_append(out, "sha256:");
    for (size_t i = 0; i < sizeof token->digest.bytes; i++)
        text_printf(out, "%02x", token->digest.bytes[i]);
    text_printf(out, " %s", token->namespace);
    if (token->quota)
        text_printf(out, " quota=%" PRIu64, token->quota);
    text_append(out, token->kernels ? " kernels" : "");
    text_append(out, token->readonly ? " readonly" : "");
    if (token->programs)
        text_printf(out, " run=%s", token->programs);
}

static void check_round_trip(const struct auth_token *token)
{
    struct text line = {0};
    write_token(&line, token);
    struct tokens again = {0};
    struct error err;
    assert(tokens_parse("again", line.chars, &again, &err) == STATUS_OK && again.count == 1);
    const struct auth_token *twin = tokens_find(&again, &token->digest);
    assert(twin && strcmp(twin->namespace, token->namespace) == 0 && twin->quota == token->quota);
    assert(twin->kernels == token->kernels && twin->readonly == token->readonly);
    assert(token->programs ? !strcmp(twin->programs, token->programs) : !twin->programs);
    tokens_free(&again);
    text_free(&line);
}

static void check_programs(const struct auth_token *token)
{
    char *copy = strdup(token->programs), *rest = copy;
    struct error err;
    for (const char *name; (name = strsep(&rest, ","));)
        assert(name_check("program", name, &err) == STATUS_OK);
    assert(!token->kernels);
    free(copy);
}

static void check_tokens(const struct tokens *tokens)
{
    for (const struct auth_token *token = tokens->items; token < tokens->items + tokens->count;
         token++) {
        struct error err;
        assert(strcmp(token->namespace, "*") == 0 ||
               name_check("namespace", token->namespace, &err) == STATUS_OK);
        assert(token->quota <= INT64_MAX);
        assert(token == tokens->items || token[-1].line < token->line);
        assert(tokens_find(tokens, &token->digest) == token);
        if (token->programs)
            check_programs(token);
        check_round_trip(token);
    }
}

void fuzz_one(const char *bytes, size_t size)
{
    char *text = strndup(bytes, size);
    struct tokens tokens = {0};
    struct error err;
    enum status status = tokens_parse("tokens", text, &tokens, &err);
    free(text);
    if (status != STATUS_OK) {
        check_refusal(status, &err);
        assert(!strpbrk(err.detail, FOREIGN_CHARACTERS));
    } else if (tokens.count > 0) {
        check_tokens(&tokens);
    }
    tokens_free(&tokens);
}
