/* Parses the token file. */
#include "http/auth/tokens.h"

#include <gnutls/gnutls.h>
#include <string.h>

#include "base/config/config_value.h"
#include "base/config/text_file.h"
#include "proto/text/name.h"

enum { FILE_MAX_BYTES = 256 * 1024, GOOD_SECRET_LENGTH = 16 };

static char *after_prefix(char *word, const char *prefix)
{
    return strncasecmp(word, prefix, strlen(prefix)) == 0 ? word + strlen(prefix) : NULL;
}

static enum status read_digest(char *hex, struct auth_token *token, struct error *err)
{
    size_t size = sizeof token->digest.bytes;
    const gnutls_datum_t digits = {(unsigned char *)hex, (unsigned)strlen(hex)};
    if (digits.size != 2 * size || gnutls_hex_decode(&digits, token->digest.bytes, &size) != 0)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "sha256: takes 64 hex digits, as printf %%s SECRET | sha256sum gives");
    return STATUS_OK;
}

static enum status read_secret(char *word, struct auth_token *token, struct error *err)
{
    char *hex = after_prefix(word, "sha256:");
    if (hex)
        return read_digest(hex, token, err);
    for (const unsigned char *c = (const unsigned char *)word; *c; c++)
        if (*c < ' ' || *c > '~')
            return error_set(err, STATUS_INVALID_ARGUMENT,
                             "the secret must be printable ASCII, to go in a header");
    token->digest = digest_of(word, strlen(word));
    token->guessable = strlen(word) < GOOD_SECRET_LENGTH;
    return STATUS_OK;
}

static enum status read_namespace(const char *word, struct arena *arena, struct auth_token *token,
                                  struct error *err)
{
    if (!word || strchr(word, '='))
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "the namespace is missing; write SECRET NAMESPACE [quota=SIZE] [kernels] "
                         "[readonly] [run=PROGRAMS]");
    if (strcmp(word, "*") != 0 && name_check("namespace", word, err) != STATUS_OK)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "the second word must be * or a namespace that matches "
                         "[A-Za-z0-9][A-Za-z0-9_.-]{0,199}");
    token->namespace = arena_string(arena, word);
    return STATUS_OK;
}

static enum status read_programs(char *list, struct arena *arena, struct auth_token *token,
                                 struct error *err)
{
    bool valid = !token->programs;
    token->programs = arena_string(arena, list);
    for (const char *name; valid && (name = strsep(&list, ","));)
        valid = name_check("program", name, err) == STATUS_OK;
    if (valid)
        return STATUS_OK;
    return error_set(
        err, STATUS_INVALID_ARGUMENT,
        "give one list of programs, with commas and no spaces, like run=search,decode");
}

static enum status read_option(char *word, unsigned position, struct arena *arena,
                               struct auth_token *token, struct error *err)
{
    char *programs = after_prefix(word, "run=");
    if (programs)
        return read_programs(programs, arena, token, err);
    const char *size = after_prefix(word, "quota=");
    if (!strcasecmp(word, "kernels"))
        token->kernels = true;
    else if (!strcasecmp(word, "readonly"))
        token->readonly = true;
    else if (!size)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "word %u is not quota=SIZE (with no spaces), kernels, readonly or "
                         "run=PROGRAMS",
                         position);
    else if (token->quota || config_size_parse(size, INT64_MAX, &token->quota, err) != STATUS_OK)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "give one quota, of a byte or more, like quota=512MiB or quota=1.5GiB");
    return STATUS_OK;
}

static enum status read_line(char *rest, struct tokens *tokens, struct auth_token *token,
                             struct error *err)
{
    TRY(read_secret(text_next_word(&rest), token, err));
    const struct auth_token *twin = tokens_find(tokens, &token->digest);
    if (twin)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "line %u has the same secret; give each token its own", twin->line);

    rest[strcspn(rest, "#")] = '\0'; /* Comments go only now, since a secret may contain a #. */
    TRY(read_namespace(text_next_word(&rest), &tokens->arena, token, err));
    unsigned position = 3;
    for (char *word; (word = text_next_word(&rest)); position++)
        TRY(read_option(word, position, &tokens->arena, token, err));
    if (token->programs && token->kernels)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "a token with run= can compile nothing; leave out kernels");
    return STATUS_OK;
}

enum status tokens_parse(const char *path, char *text, struct tokens *out, struct error *err)
{
    unsigned number = 1;
    for (char *line; (line = text_next_line(&text)); number++) {
        if (!*line || *line == '#')
            continue;
        struct auth_token token = {.line = number};
        struct error cause;
        if (read_line(line, out, &token, &cause) != STATUS_OK)
            return error_set(err, cause.status, "%s:%u: %s", path, number, cause.detail);
        *ARRAY_PUSH(&out->arena, out) = token;
    }
    return STATUS_OK;
}

enum status tokens_read(const char *path, struct tokens *out, struct error *err)
{
    struct arena arena = {0};
    char *text = NULL;
    enum status status = text_file_read(path, "token file", FILE_MAX_BYTES, &arena, &text, err);
    if (status == STATUS_OK) {
        size_t length = strlen(text);
        status = tokens_parse(path, text, out, err);
        explicit_bzero(text, length);
    }
    arena_free(&arena);
    return status;
}

void tokens_free(struct tokens *tokens)
{
    arena_free(&tokens->arena);
    *tokens = (struct tokens){0};
}

const struct auth_token *tokens_find(const struct tokens *tokens, const struct digest *digest)
{
    const struct auth_token *found = NULL;
    for (size_t i = 0; i < tokens->count; i++)
        if (gnutls_memcmp(&tokens->items[i].digest, digest, sizeof *digest) == 0)
            found = &tokens->items[i];
    return found;
}
