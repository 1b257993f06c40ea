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
    struct reload *reload;           /* The reload that is under way, or NULL. */
    void (*reloaded)(void *context); /* Called when the tokens have changed. May be NULL. */
    void *reloaded_context;
};

/* Reads the files that the settings name, if any, and opens the tokens' accounts. The settings are
 * borrowed, and *credentials must not move. Close it even after a failure. */
MUST_USE enum status credentials_open(struct credentials *credentials,
                                      const struct settings *settings, struct error *err);
/* Call this after the engine is gone, since that uses the accounts. Accepts a zeroed struct. */
void credentials_close(struct credentials *credentials);

/* Has a worker read the files again. An invalid file is logged, and changes nothing. */
void credentials_reload(struct credentials *credentials, struct loop *loop);
