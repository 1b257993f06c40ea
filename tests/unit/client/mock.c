/* A server on loopback that gives scripted replies, one for each connection. */
#include "mock.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "unit.h"

static bool is_whole(const char *request, size_t size)
{
    const char *head_end = strstr(request, "\r\n\r\n");
    const char *length = strstr(request, "Content-Length: ");
    if (!head_end)
        return false;
    size_t body_size = length ? strtoul(length + strlen("Content-Length: "), NULL, 10) : 0;
    return size >= (size_t)(head_end + 4 - request) + body_size;
}

static void answer(int connection, char *request, const char *reply)
{
    bool silent = strcmp(reply, MOCK_SILENCE) == 0;
    size_t size = 0;
    while (silent || !is_whole(request, size)) {
        ssize_t got = read(connection, request + size, MOCK_MAX_REQUEST - 1 - size);
        if (got <= 0)
            return;
        size += (size_t)got;
    }
    send(connection, reply, strlen(reply), MSG_NOSIGNAL);
}

static void *serve(void *context)
{
    struct mock *mock = context;
    int connection;
    for (size_t i = 0; (connection = accept(mock->listener, NULL, NULL)) >= 0; i++) {
        if (i < MOCK_MAX_REPLIES && mock->replies[i])
            answer(connection, mock->requests[i], mock->replies[i]);
        close(connection);
    }
    return NULL;
}

void mock_start_list(struct mock *mock, const char *const replies[MOCK_MAX_REPLIES])
{
    *mock = (struct mock){.listener = socket(AF_INET, SOCK_STREAM, 0)};
    memcpy(mock->replies, replies, sizeof mock->replies);

    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    assert_int_equal(bind(mock->listener, (struct sockaddr *)&address, size), 0);
    assert_int_equal(listen(mock->listener, MOCK_MAX_REPLIES), 0);
    assert_int_equal(getsockname(mock->listener, (struct sockaddr *)&address, &size), 0);
    snprintf(mock->url, sizeof mock->url, "http://127.0.0.1:%d", ntohs(address.sin_port));
    assert_int_equal(pthread_create(&mock->thread, NULL, serve, mock), 0);
    mock_reopen(mock, (gpuserve_client_params){0});
}

void mock_reopen(struct mock *mock, gpuserve_client_params params)
{
    params.struct_size = sizeof params;
    params.url = params.url ? params.url : mock->url;
    gpuserve_client_close(mock->client);
    assert_int_equal(gpuserve_client_open(&params, &mock->client), GPUSERVE_OK);
}

void mock_stop(struct mock *mock)
{
    gpuserve_client_close(mock->client);
    shutdown(mock->listener, SHUT_RDWR); /* Ends the thread's accept. */
    pthread_join(mock->thread, NULL);
    close(mock->listener);
}
