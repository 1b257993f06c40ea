/* As little of HTTP as a measurement needs, on blocking sockets of this machine. */
#pragma once

#include <stddef.h>

/* `address` is a port on loopback, or unix:PATH. */
int wire_connect(const char *address);

/* Two ends of a new connection, of the kind that wire_connect would make. */
void wire_pair(const char *address, int ends[2]);

void wire_send(int fd, const void *bytes, size_t size);

/* A request or a reply. A zeroed one is empty, and its user frees `body`. */
struct message {
    char head[4096];
    char *body; /* Ends with a NUL. Reused, and grown only if it is too small. */
    size_t size, capacity;
};

void wire_receive(int fd, struct message *out);

/* The same, for a reply that must be a success. */
void wire_receive_success(int fd, struct message *out);
