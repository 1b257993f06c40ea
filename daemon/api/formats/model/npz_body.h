/* A .npz body. A zip archive lists its members at its end, so the body is held whole. Workers then
 * unpack it a block at a time, and the arrays themselves are never whole on the host. */
#pragma once

#include "api/formats/model/model.h"

/* Zero it, then set `model`. */
struct npz_body {
    struct model *model;

    struct npz *archive;
    bool listed; /* The model has been told of every array. */
    char *block;
    size_t block_size, block_sent;
    bool unpacked; /* The block is the last. */
};

/* Calls request_limit_body with the limit on a .npz. */
MUST_USE enum status npz_body_open(struct request *request, struct error *err);
/* After the last byte: gives the model all of its parts and their elements. After STATUS_PENDING,
 * call it again once the request is woken, and it resumes where it stopped. */
MUST_USE enum status npz_body_finish(struct npz_body *npz, struct error *err);
void npz_body_free(struct npz_body *npz);
