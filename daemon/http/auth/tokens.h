/* The token file: SECRET NAMESPACE [quota=SIZE] [kernels] [readonly] [run=PROGRAMS] on each line.
 * Only the secrets' digests are kept, and no message quotes the file, where any misplaced word may
 * be a secret. */
#pragma once

#include "base/containers/arena.h"
#include "proto/base/error.h"
#include "shader/digest.h"

struct auth_token {
    struct digest digest;
    const char *namespace; /* "*" for any. */
    uint64_t quota;        /* 0 for none. */
    const char *programs;  /* What follows run=, or NULL. */
    bool kernels;
    bool readonly;
    bool guessable; /* Its secret is short. */
    unsigned line;
};

/* A zeroed set is empty. */
struct tokens {
    struct arena arena;
    struct auth_token *items;
    size_t count;
};

/* Both fill an empty *out, which must be freed even on failure. Errors name the file and line. */
MUST_USE enum status tokens_read(const char *path, struct tokens *out, struct error *err);
/* Modifies `text`. */
MUST_USE enum status tokens_parse(const char *path, char *text, struct tokens *out,
                                  struct error *err);
void tokens_free(struct tokens *tokens);

/* Returns the token, or NULL. It runs in constant time, so timing reveals nothing of a secret. */
const struct auth_token *tokens_find(const struct tokens *tokens, const struct digest *digest);
