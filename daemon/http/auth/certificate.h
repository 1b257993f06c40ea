/* The daemon's TLS certificate and key. Each connection holds a reference to the pair that it began
 * with, so that a new pair can take over without a restart. */
#pragma once

#include <gnutls/gnutls.h>

#include "base/containers/arena.h"
#include "proto/base/error.h"

struct certificate {
    size_t refcount;
    gnutls_certificate_credentials_t credentials;
    char *chain, *key; /* In PEM. */
    struct arena arena;
};

/* Any thread may call this. The caller gets the one reference to *out. */
MUST_USE enum status certificate_read(const char *chain_path, const char *key_path,
                                      struct certificate **out, struct error *err);

/* These two are for the loop thread. */
struct certificate *certificate_ref(struct certificate *certificate);
/* Accepts NULL. */
void certificate_release(struct certificate *certificate);
