/* A server on loopback that gives scripted replies, one for each connection. */
#pragma once

#include <gpuserve.h>
#include <pthread.h>

enum { MOCK_MAX_REPLIES = 4, MOCK_MAX_REQUEST = 4096 };

/* The head of a daemon's success. A reply with no Content-Length ends where the connection does. */
#define MOCK_OK "HTTP/1.1 200 OK\r\nGpuserve-Boot: 1\r\nConnection: close\r\n"
/* In place of a reply: say nothing until the client hangs up. */
#define MOCK_SILENCE "silence"

struct mock {
    char url[32];
    gpuserve_client *client;                           /* Open on url, with default params. */
    char requests[MOCK_MAX_REPLIES][MOCK_MAX_REQUEST]; /* To be read after mock_stop. */

    const char *replies[MOCK_MAX_REPLIES];
    int listener;
    pthread_t thread;
};

/* mock_start(&mock, reply...). Each reply is sent as it is, and the connection then closed. */
#define mock_start(mock, ...) mock_start_list(mock, (const char *[MOCK_MAX_REPLIES]){__VA_ARGS__})
void mock_start_list(struct mock *mock, const char *const replies[MOCK_MAX_REPLIES]);

/* Replaces mock->client. With no params.url, the mock's is used. */
void mock_reopen(struct mock *mock, gpuserve_client_params params);

/* Closes the client too. */
void mock_stop(struct mock *mock);

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        if (!strstr(text, part))                                                                   \
            fail_msg("no \"%s\" in \"%s\"", part, text);                                           \
    } while (0)
