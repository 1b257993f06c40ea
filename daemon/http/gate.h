/* The one gate that every request passes before the API sees it. */
#pragma once

#include "proto/error.h"

struct gate_request {
    const char *host; /* The headers of these names; NULL if absent. */
    const char *origin;
    bool unix_socket;
};

/* Fails with STATUS_FORBIDDEN for what a web page from elsewhere could have made a browser send. */
MUST_USE enum status gate_admit(const struct gate_request *request, struct error *err);
