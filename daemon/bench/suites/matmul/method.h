/* Describes how a product was computed. `kernels` lists those that ran, with " + " between them. */
#pragma once

#include "proto/tensor/dtype.h"

/* Returns a static string such as "split f32 on tensor cores". */
const char *matmul_method_words(const char *kernels, enum dtype dtype);

/* Whether it works on packed copies of its operands, which later products may reuse. */
bool matmul_method_packs(const char *kernels);
