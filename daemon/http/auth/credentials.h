/* The tokens and the certificate that are in force. For the loop thread. */
#pragma once

#include "base/async/loop.h"
#include "base/config/config.h"
#include "engine/memory/account.h"
#include "http/auth/certificate.h"
#include "http/auth/tokens.h"

struct credentials {
    const struct settings *settings;
    struct accounts *accounts;
    struct tokens tokens;
    struct certificate *certificate; /* NULL without TLS. */
    struct reading *reading;         /* Of a reload that is under way. */
    void (*reloaded)(void *context); /* Hears that other tokens are in force. May be NULL. */
    void *reloaded_context;
};

/* Reads the files that the settings name, if any, and opens the tokens' accounts. The settings are
 * borrowed, and the keyring must not move. Close it after a failure too. */
MUST_USE enum status credentials_open(struct credentials *credentials,
                                      const struct settings *settings, struct error *err);
/* Last of all, since the engine counts on the accounts. Accepts a zeroed one. */
void credentials_close(struct credentials *credentials);

/* Has a worker read the files again. One that is wrong is logged, and changes nothing. */
void credentials_reload(struct credentials *credentials, struct loop *loop);
