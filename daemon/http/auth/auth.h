/* Authenticates and authorises every request before its route's handler sees it. */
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

/* Whether TCP clients are admitted by their Unix user id. */
bool auth_checks_peers(const struct settings *settings);

/* Fills in what the request may do. *token is the token that it presented, or NULL if it needs
 * none. *token and the grant's namespace are valid only for this iteration of the loop. */
MUST_USE enum status auth_admit(const struct credentials *credentials,
                                const struct auth_request *request, struct grant *grant,
                                const struct auth_token **token, struct error *err);
