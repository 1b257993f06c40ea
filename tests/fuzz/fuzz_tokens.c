/* The token file: each token that is accepted can be found, and no refusal quotes the file. */
#include "fuzz.h"
#include "http/tokens.h"
#include "proto/name.h"

/* No message of ours has these, so one that does has taken them from the file. */
#define FOREIGN_CHARACTERS "~@!^&"

void fuzz_one(const char *bytes, size_t size)
{
    struct tokens tokens = {0};
    struct error err;
    char *text = memcpy(arena_alloc(&tokens.arena, size + 1, 1), bytes, size);
    enum status status = tokens_parse("tokens", text, &tokens, &err);
    if (status != STATUS_OK) {
        check_refusal(status, &err);
        assert(!strpbrk(err.detail, FOREIGN_CHARACTERS));
    }
    for (size_t i = 0; i < tokens.count; i++) {
        const struct token *token = &tokens.items[i];
        assert(tokens_find(&tokens, &token->digest) == token);
        assert(strcmp(token->namespace, "*") == 0 ||
               name_check("namespace", token->namespace, &err) == STATUS_OK);
        assert(token->quota <= UINT64_C(1) << 63);
    }
    tokens_free(&tokens);
}
