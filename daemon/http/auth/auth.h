/* The one gate that every request passes before its route's handler sees it. */
#pragma once

#include "api/core/api.h"
#include "http/auth/credentials.h"
#include "http/socket/peer.h"

struct auth_request {
    enum route_access access;
    struct transport *transport; /* For its headers. */
    bool unix_socket;
    uid_t peer; /* Looked up only if auth_checks_peers; may be PEER_UNKNOWN. */
};

/* Whether a TCP client's account decides if it is let in. */
bool auth_checks_peers(const struct settings *settings);

/* Says what the request may do, and by which token: NULL if it needs none. *token and the grant's
 * namespace are borrowed for this turn of the loop. */
MUST_USE enum status auth_admit(const struct credentials *credentials,
                                const struct auth_request *request, struct grant *grant,
                                const struct token **token, struct error *err);
