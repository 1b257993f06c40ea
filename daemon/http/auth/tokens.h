/* The token file: SECRET NAMESPACE [quota=SIZE] [kernels] [readonly] on each line. Only the
 * secrets' digests are kept, and no message quotes the file, where any misplaced word may be a
 * secret. */
#pragma once

#include "base/containers/arena.h"
#include "proto/base/error.h"
#include "shader/digest.h"

struct token {
    struct digest digest;
    const char *namespace; /* "*" for any. */
    uint64_t quota;        /* 0 for none. */
    bool kernels;
    bool readonly;
    bool guessable; /* Its secret is short. */
    unsigned line;
};

/* A zeroed one is empty. */
struct tokens {
    struct arena arena;
    struct token *items;
    size_t count;
};

/* Each fills an empty *out, to be freed after a failure too. Errors name the file and the line. */
MUST_USE enum status tokens_read(const char *path, struct tokens *out, struct error *err);
/* Cuts up `text`. */
MUST_USE enum status tokens_parse(const char *path, char *text, struct tokens *out,
                                  struct error *err);
void tokens_free(struct tokens *tokens);

/* NULL if there is none. It takes as long whichever token matches, and however nearly. */
const struct token *tokens_find(const struct tokens *tokens, const struct digest *digest);
