/* Arrays as callers see them. */
#pragma once

#include "proto/tensor/tensor.h"
#include "src/core/client.h"

gpuserve_dtype dtype_to_public(enum dtype dtype);

/* Takes over tensor.data, which came from malloc, even if it fails. */
MUST_USE gpuserve_status tensor_adopt(gpuserve_client *client, struct tensor tensor,
                                      gpuserve_tensor **out);
