/* How a product was worked out, by the names of the kernels that ran, with " + " between them. */
#pragma once

#include "proto/tensor/dtype.h"

/* Such as "split f32 on tensor cores": a static string. */
const char *matmul_method_words(const char *kernels, enum dtype dtype);

/* Whether it works on packed copies of its operands, which later products may reuse. */
bool matmul_method_packs(const char *kernels);
