/* Arrays as callers see them. */
#include "src/buffers/tensor.h"

#include <stdlib.h>

_Static_assert(GPUSERVE_MAX_RANK == SHAPE_MAX_RANK, "the public limit is the real one");

struct gpuserve_tensor {
    struct tensor value;
};

/* A new row of dtypes.def does not compile until gpuserve.h gives it a lasting number. */
static const gpuserve_dtype public_dtypes[] = {
#define X(name, text, numpy, bytes, kind) [DTYPE_##name] = GPUSERVE_DTYPE_##name,
#include "proto/tables/dtypes.def"
#undef X
};

gpuserve_dtype dtype_to_public(enum dtype dtype)
{
    return public_dtypes[dtype];
}

const char *gpuserve_dtype_name(gpuserve_dtype dtype)
{
    for (enum dtype ours = DTYPE_NONE + 1; ours < DTYPE_END; ours++)
        if (public_dtypes[ours] == dtype)
            return dtype_name(ours);
    return NULL;
}

gpuserve_dtype gpuserve_dtype_from_name(const char *name)
{
    enum dtype dtype;
    struct error err;
    return dtype_parse(name, &dtype, &err) == STATUS_OK ? public_dtypes[dtype]
                                                        : GPUSERVE_DTYPE_NONE;
}

gpuserve_status tensor_adopt(gpuserve_client *client, struct tensor tensor, gpuserve_tensor **out)
{
    *out = malloc(sizeof **out);
    if (!*out) {
        free(tensor.data);
        return client_fail_memory(client);
    }
    (*out)->value = tensor;
    return GPUSERVE_OK;
}

gpuserve_dtype gpuserve_tensor_dtype(const gpuserve_tensor *tensor)
{
    return public_dtypes[tensor->value.type.dtype];
}

size_t gpuserve_tensor_rank(const gpuserve_tensor *tensor)
{
    return tensor->value.type.shape.rank;
}

const uint64_t *gpuserve_tensor_shape(const gpuserve_tensor *tensor)
{
    return tensor->value.type.shape.dims;
}

const void *gpuserve_tensor_data(const gpuserve_tensor *tensor)
{
    return tensor->value.data;
}

size_t gpuserve_tensor_bytes(const gpuserve_tensor *tensor)
{
    return (size_t)array_bytes(&tensor->value.type);
}

void gpuserve_tensor_close(gpuserve_tensor *tensor)
{
    if (tensor)
        free(tensor->value.data);
    free(tensor);
}
