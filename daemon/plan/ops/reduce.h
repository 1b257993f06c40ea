/* The dtype rules that scan shares with reduce. */
#pragma once

#include "plan/kernels/reduce/reduce.h"
#include "plan/ops/checker.h"

struct reduce_typing {
    enum accumulator accumulator;
    enum dtype working; /* What the accumulator takes. */
    enum dtype result;
};

/* For a sum, product, min, max or logsumexp of x. `asked` is the op's `dtype` field. */
struct reduce_typing reduce_choose_typing(const struct checker *checker, enum reduce_fn fn,
                                          enum dtype x, enum dtype asked);
