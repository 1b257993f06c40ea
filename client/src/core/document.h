/* Requests that are answered in JSON. */
#pragma once

#include "proto/json/json.h"
#include "src/core/http.h"

/* A zeroed one is empty. */
struct document {
    struct text text;
    struct json_document json; /* Its root is NULL for a reply with no content. */
};

/* Makes the request, with a sink of its own. *out is empty after a failure. */
MUST_USE gpuserve_status document_fetch(gpuserve_client *client, struct http_request request,
                                        struct document *out);
void document_free(struct document *document);

/* These are the two halves of document_fetch. The caller frees what they fill, after a failure
 * too. */
MUST_USE gpuserve_status document_fetch_text(gpuserve_client *client, struct http_request request,
                                             struct text *out);
MUST_USE gpuserve_status document_parse(gpuserve_client *client, struct document *document,
                                        enum json_deferral deferral);

/* As document_fetch, but the client keeps the text, and lends it through `reply` unless that is
 * NULL. */
MUST_USE gpuserve_status document_lend(gpuserve_client *client, struct http_request request,
                                       const char **reply);
