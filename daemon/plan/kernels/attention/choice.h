/* Chooses attention's kernel, its tile and its splits. kernels/attention/work.glsl defines the
 * terms. */
#pragma once

#include "plan/ir/plan.h"

enum { ATTENTION_MAX_HEAD_SIZE = 256 };

struct attention_problem {
    uint64_t kv_heads; /* In all the batches. */
    uint64_t rows;     /* Of one group. */
    uint64_t keys;     /* The most that one query may see. */
    uint64_t head_size;
    bool triangular;     /* The first query sees few keys, and the last sees many. */
    enum dtype operands; /* The dtype of q, k and v, or DTYPE_NONE if they differ. */
    enum dtype computed;
};

struct attention_choice {
    uint32_t threads;
    uint32_t tile_rows;
    uint32_t block_keys;
    uint32_t padded_head;
    uint32_t splits;
    /* Whether it is kernels/attention/tensor.comp, which defines the rest, rather than fma.comp. */
    bool tensor;
    uint32_t key_parts;
    uint32_t shared_q_steps;
};

/* `kernel` is the name that the op forces, or NULL. Fails if that kernel cannot run the problem. */
MUST_USE enum status attention_choose(const struct caps *caps,
                                      const struct attention_problem *problem, const char *kernel,
                                      struct attention_choice *out, struct error *err);
