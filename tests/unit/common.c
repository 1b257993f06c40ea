/* What the tests of proto share. */
#include "common.h"

#include <stdlib.h>

#include "proto/formats/tensor_json.h"

uint64_t next_random(uint64_t *seed)
{
    *seed = *seed * UINT64_C(6364136223846793005) + 1;
    return *seed ^ *seed >> 32;
}

void *tight_copy(const void *bytes, size_t size)
{
    void *copy = malloc(size > 0 ? size : 1);
    if (!copy)
        abort();
    return memcpy(copy, bytes, size);
}

enum status read_tensor(const char *json, struct tensor *out, bool *bare, struct error *err)
{
    struct json_document document;
    assert_ok(json_document_borrow(json, strlen(json), (struct json_limits){0}, JSON_DEFER_ALL,
                                   &document, err));
    enum status status = tensor_json_read(&document, document.root, out, bare, err);
    json_document_free(&document);
    return status;
}
