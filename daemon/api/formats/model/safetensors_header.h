/* Gathers the start of a safetensors body, up to the end of its header. */
#pragma once

#include "api/core/request.h"

/* A zeroed one is empty. */
struct safetensors_header_reader {
    struct text bytes;
    uint64_t size; /* Of the whole head, with its length; 0 until that has come. */
};

/* Adds to *taken the bytes that belong to the head, and charges the request for them. Refuses a
 * body of another format, and a header that is over the limit on JSON or longer than the body. */
MUST_USE enum status safetensors_header_gather(struct safetensors_header_reader *head,
                                               struct request *request, const char *bytes,
                                               size_t size, size_t *taken, struct error *err);

/* After the body's last byte: fails unless the head is whole. */
MUST_USE enum status safetensors_header_check_whole(const struct safetensors_header_reader *head,
                                                    struct error *err);
