/* The buffers that a PUT of a whole model file makes, whatever the file's format. Each tensor
 * streams to the device in turn, and all are committed together at the end. After STATUS_PENDING,
 * call again once the request is woken. */
#pragma once

#include <jansson.h>

#include "api/formats/upload_stream.h"
#include "engine/requests/buffers.h"

struct model_part {
    struct element_layout layout;
    uint64_t end; /* Where its elements end, among those of all the parts. */
    struct buffer_info info;
};

/* A zeroed one may be closed. */
struct model {
    struct request *request;
    const char *prefix;
    enum dtype float_dtype; /* Or DTYPE_NONE. */
    uint64_t ttl_ns;
    enum durability durability;

    ARRAY(struct model_part) parts;
    struct text metadata;                /* As JSON. */
    uint64_t data_size;                  /* The bytes of all elements in the file. */
    uint64_t total_bytes, largest_bytes; /* Their bytes on the device. */

    struct upload **uploads; /* Each part's, once all of it is on the device. */
    size_t finished;         /* How many parts are done. `stream` writes the next. */
    uint64_t received;
    struct upload_stream stream;
};

/* Reads the query. */
MUST_USE enum status model_open(struct model *model, struct request *request, struct error *err);

/* These two may run on a worker. Add each tensor in the order of its elements, and then end the
 * list, which prints the reply. `metadata` is an object of strings, or NULL. */
MUST_USE enum status model_add(struct model *model, const char *tensor,
                               const struct element_layout *layout, struct error *err);
MUST_USE enum status model_end_list(struct model *model, json_t *metadata, struct error *err);

/* Before the first element: refuses a model that could never fit, or whose preconditions fail. */
MUST_USE enum status model_check(const struct model *model, struct error *err);

/* Takes the parts' elements, end to end and split anywhere, up to data_size in all. Adds to *taken,
 * which says where in `bytes` to start. */
MUST_USE enum status model_write(struct model *model, const char *bytes, size_t size, size_t *taken,
                                 struct error *err);

/* After the last element: names the buffers, and finishes the reply. */
MUST_USE enum status model_commit(struct model *model, struct error *err);

void model_close(struct model *model);
