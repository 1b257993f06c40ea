/* The body of a request, from memory or from a file. */
#pragma once

#include "src/core/client.h"

struct source {
    const char *content_type;
    const char *bytes; /* NULL for a file. */
    int fd;
    int64_t start; /* Where in the file the body begins. */
    int64_t size;  /* Negative if it is not known, as for a pipe. */
    int64_t sent;
};

/* Each borrows what it is given. */
struct source source_from_json(const char *json);
struct source source_from_memory(const void *bytes, size_t size);
MUST_USE gpuserve_status source_from_fd(gpuserve_client *client, int fd, struct source *out);

/* Gives up to `room` bytes; *count is 0 at the end. */
MUST_USE gpuserve_status source_read(gpuserve_client *client, struct source *source, char *to,
                                     size_t room, size_t *count);

/* False if the source cannot be read a second time. */
bool source_rewind(struct source *source);
