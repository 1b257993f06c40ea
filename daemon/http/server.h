/* The HTTP server: libmicrohttpd, driven by the loop thread, carrying requests to the API. */
#pragma once

#include "api/core/api.h"
#include "http/auth/credentials.h"
#include "http/socket/listener.h"

struct http_server;

/* All of it is borrowed for the server's life. */
struct http_server_params {
    struct api *api;
    struct credentials *credentials;
    const struct listener *listeners;
    size_t listener_count;
};

/* Serves whenever the loop runs. */
MUST_USE enum status http_server_create(const struct http_server_params *params,
                                        struct http_server **out, struct error *err);

/* Stops accepting, runs the loop for a moment if requests have yet to be answered, and closes every
 * connection. Not from inside a callback. Accepts NULL. */
void http_server_destroy(struct http_server *server);
