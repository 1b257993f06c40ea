/* The inside of a client, and the ways in which a call records its failure there. */
#pragma once

#include <curl/curl.h>
#include <jansson.h>

#include "gpuserve.h"
#include "proto/base/error.h"
#include "proto/text/text.h"
#include "src/core/endpoint.h"

struct gpuserve_client {
    CURL *curl; /* Keeps the connection between requests. NULL if the client failed to open. */
    struct endpoint endpoint;
    char *ca_file; /* NULL for libcurl's own choice. */
    bool ca_file_only;
    struct curl_slist *headers; /* Those that every request carries. */
    uint32_t connect_timeout_ms;
    uint32_t timeout_ms;
    uint64_t retry_ms;
    bool (*should_stop)(void *context);
    void *context;
    char boot[64];       /* The last Gpuserve-Boot header seen. */
    char etag[64];       /* The last reply's ETag, if it was a success. */
    struct text path;    /* See path.h. */
    struct text reply;   /* The reply that the caller has last borrowed. */
    struct error error;  /* Only its texts are used. */
    json_t *diagnostics; /* The diagnostics of that error, or NULL. */
};

/* Each of these records why the call failed, and returns the status for it to return. */
MUST_USE gpuserve_status client_fail(gpuserve_client *client, gpuserve_status status,
                                     const char *format, ...) PRINTF_LIKE(3, 4);
MUST_USE gpuserve_status client_fail_memory(gpuserve_client *client);
/* `what` completes "the reply ...". */
MUST_USE gpuserve_status client_fail_reply(gpuserve_client *client, const char *what);
MUST_USE gpuserve_status client_fail_file(gpuserve_client *client, const char *verb, int errnum);

/* Appends `start` and `value` as one line, unless the value is NULL. False if memory runs out. */
bool headers_add(struct curl_slist **headers, const char *start, const char *value);

/* Fails if the caller's should_stop says to. */
MUST_USE gpuserve_status client_check_stop(gpuserve_client *client);

/* Returns from the calling function unless the call gives GPUSERVE_OK. */
#define CLIENT_TRY(call)                                                                           \
    do {                                                                                           \
        gpuserve_status try_status = (call);                                                       \
        if (try_status != GPUSERVE_OK)                                                             \
            return try_status;                                                                     \
    } while (0)
