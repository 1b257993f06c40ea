/* As little of HTTP as a measurement needs. */
#include "wire.h"

#include <err.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "floors.h"

#define UNIX_PREFIX "unix:"
#define LENGTH_HEADER "\r\nContent-Length:"
#define HEAD_END "\r\n\r\n"

static int checked(int result, const char *what)
{
    if (result < 0)
        err(EXIT_FAILURE, "cannot %s", what);
    return result;
}

static bool is_unix(const char *address)
{
    return strncmp(address, UNIX_PREFIX, strlen(UNIX_PREFIX)) == 0;
}

static struct sockaddr_in loopback(uint16_t port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

static int without_delay(int fd)
{
    checked(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)), "set TCP_NODELAY");
    return fd;
}

static int connect_tcp(struct sockaddr_in to)
{
    int fd = checked(socket(AF_INET, SOCK_STREAM, 0), "make a socket");
    checked(connect(fd, (struct sockaddr *)&to, sizeof to), "connect");
    return without_delay(fd);
}

int wire_connect(const char *address)
{
    if (!is_unix(address))
        return connect_tcp(loopback((uint16_t)strtoul(address, NULL, 10)));
    struct sockaddr_un to = {.sun_family = AF_UNIX};
    snprintf(to.sun_path, sizeof to.sun_path, "%s", address + strlen(UNIX_PREFIX));
    int fd = checked(socket(AF_UNIX, SOCK_STREAM, 0), "make a socket");
    checked(connect(fd, (struct sockaddr *)&to, sizeof to), "connect");
    return fd;
}

void wire_pair(const char *address, int ends[2])
{
    if (is_unix(address)) {
        checked(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), "make a pair of sockets");
        return;
    }
    struct sockaddr_in at = loopback(0);
    int listener = checked(socket(AF_INET, SOCK_STREAM, 0), "make a socket");
    checked(bind(listener, (struct sockaddr *)&at, sizeof at), "bind");
    checked(listen(listener, 1), "listen");
    checked(getsockname(listener, (struct sockaddr *)&at, &(socklen_t){sizeof at}), "find a port");
    ends[0] = connect_tcp(at);
    ends[1] = without_delay(checked(accept(listener, NULL, NULL), "accept"));
    close(listener);
}

void wire_send(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t sent = send(fd, (const char *)bytes + done, size - done, MSG_NOSIGNAL);
        if (sent < 0)
            err(EXIT_FAILURE, "cannot send");
        done += (size_t)sent;
    }
}

static size_t receive_some(int fd, char *to, size_t room)
{
    ssize_t got = recv(fd, to, room, 0);
    if (got < 0)
        err(EXIT_FAILURE, "cannot receive");
    if (got == 0)
        errx(EXIT_FAILURE, "a message was cut short, or its head is too long");
    return (size_t)got;
}

void wire_receive(int fd, struct message *out)
{
    size_t have = 0;
    char *end = NULL;
    while (!end) {
        have += receive_some(fd, out->head + have, sizeof out->head - have);
        end = memmem(out->head, have, HEAD_END, strlen(HEAD_END));
    }
    *end = '\0';
    const char *early = end + strlen(HEAD_END);
    have -= (size_t)(early - out->head);

    const char *length = strcasestr(out->head, LENGTH_HEADER);
    out->size = length ? strtoull(length + strlen(LENGTH_HEADER), NULL, 10) : 0;
    if (have > out->size || strcasestr(out->head, "\r\nTransfer-Encoding:"))
        errx(EXIT_FAILURE, "a message does not give its length:\n%s", out->head);
    if (out->size >= out->capacity) {
        out->capacity = out->size + 1;
        out->body = allocate(out->body, out->capacity, 1);
    }
    memcpy(out->body, early, have);
    while (have < out->size)
        have += receive_some(fd, out->body + have, out->size - have);
    out->body[out->size] = '\0';
}

void wire_receive_success(int fd, struct message *out)
{
    wire_receive(fd, out);
    if (strncmp(out->head, "HTTP/1.1 2", strlen("HTTP/1.1 2")) != 0)
        errx(EXIT_FAILURE, "a request was refused: %.500s", out->body);
}
