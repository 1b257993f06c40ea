/* Reads the token file and the certificate, and puts them in force. */
#include "http/credentials.h"

#include <stdlib.h>

#include "base/system/alloc.h"

struct reading {
    struct task task;
    struct keyring *keyring;
    struct loop *loop;
    bool outdated; /* Another reload has been asked for since it began. */
    struct tokens tokens;
    struct certificate *certificate;
    struct error token_error, certificate_error;
};

static void use_tokens(struct keyring *keyring, struct tokens *tokens)
{
    tokens_free(&keyring->tokens);
    keyring->tokens = *tokens;
    *tokens = (struct tokens){0};

    const char *path = keyring->settings->token_file;
    accounts_close_all(keyring->accounts);
    for (size_t i = 0; i < keyring->tokens.count; i++) {
        const struct token *token = &keyring->tokens.items[i];
        accounts_open(keyring->accounts, token->namespace, token->quota);
        if (token->guessable)
            log_write(LOG_WARNING,
                      "%s:%u: the secret is short enough to guess; make one with openssl rand "
                      "-hex 24",
                      path, token->line);
    }
    if (keyring->reloaded)
        keyring->reloaded(keyring->reloaded_context);
    log_write(LOG_INFO, "tokens in force: %zu, from %s", keyring->tokens.count, path);
}

static enum status open_tokens(struct keyring *keyring, const char *path, struct error *err)
{
    struct tokens tokens = {0};
    enum status status = tokens_read(path, &tokens, err);
    if (status == STATUS_OK && tokens.count == 0)
        status = error_set(err, STATUS_INVALID_ARGUMENT,
                           "%s has no tokens, so nobody could get in; add a line of SECRET "
                           "NAMESPACE",
                           path);
    if (status == STATUS_OK)
        use_tokens(keyring, &tokens);
    tokens_free(&tokens);
    return status;
}

enum status keyring_open(struct keyring *keyring, const struct settings *settings,
                         struct error *err)
{
    *keyring = (struct keyring){.settings = settings, .accounts = accounts_create()};
    if (!settings->tls_cert != !settings->tls_key)
        return error_set(err, STATUS_INVALID_ARGUMENT, "TLS needs both --tls-cert and --tls-key");
    if (settings->tls_cert)
        TRY(certificate_read(settings->tls_cert, settings->tls_key, &keyring->certificate, err));
    return settings->token_file ? open_tokens(keyring, settings->token_file, err) : STATUS_OK;
}

void keyring_close(struct keyring *keyring)
{
    certificate_release(keyring->certificate);
    tokens_free(&keyring->tokens);
    accounts_destroy(keyring->accounts);
}

static void read_files(struct task *task)
{
    struct reading *reading = CONTAINER_OF(task, struct reading, task);
    const struct settings *settings = reading->keyring->settings;
    if (settings->token_file)
        reading->token_error.status =
            tokens_read(settings->token_file, &reading->tokens, &reading->token_error);
    if (settings->tls_cert)
        reading->certificate_error.status =
            certificate_read(settings->tls_cert, settings->tls_key, &reading->certificate,
                             &reading->certificate_error);
}

static void finish_reload(struct task *task)
{
    struct reading *reading = CONTAINER_OF(task, struct reading, task);
    struct keyring *keyring = reading->keyring;
    if (reading->certificate) {
        certificate_release(keyring->certificate);
        keyring->certificate = reading->certificate;
        log_write(LOG_INFO, "new connections get the certificate that is now in %s",
                  keyring->settings->tls_cert);
    } else if (keyring->certificate) {
        log_write(LOG_WARNING, "keeping the old certificate: %s",
                  reading->certificate_error.detail);
    }
    if (reading->token_error.status != STATUS_OK)
        log_write(LOG_WARNING, "keeping the old tokens: %s", reading->token_error.detail);
    else if (keyring->settings->token_file)
        use_tokens(keyring, &reading->tokens);

    keyring->reading = NULL;
    if (reading->outdated)
        keyring_reload(keyring, reading->loop);
    tokens_free(&reading->tokens);
    free(reading);
}

void keyring_reload(struct keyring *keyring, struct loop *loop)
{
    if (keyring->reading) {
        keyring->reading->outdated = true;
        return;
    }
    keyring->reading = NEW(struct reading);
    *keyring->reading = (struct reading){
        .task = {.work = read_files, .done = finish_reload}, .keyring = keyring, .loop = loop};
    loop_offload(loop, &keyring->reading->task);
}
