// Finds a workgroup's or a thread's share of a product. daemon/plan/kernels/matmul/steps.c has the params.

// One matrix of the batch, summed over one split of k.
struct Work {
    uint slice; // What to store as the batch: [split, batch], flattened.
    uint k_begin;
    uint k_end;
    uint64_t a; // The addresses of the two matrices.
    uint64_t b;
};

Work work_of(uint slice)
{
    uint k_begin = slice / params.batches * params.split_depth;
    uvec2 offsets = batch_offsets(slice % params.batches);
    return Work(slice, k_begin, min(k_begin + params.split_depth, params.k),
                params.a + uint64_t(offsets.x) * OPERAND_BYTES,
                params.b + uint64_t(offsets.y) * OPERAND_BYTES);
}

#define load_operand PASTE(load_, OPERAND_DTYPE)
#define load4_operand PASTE(load4_, OPERAND_DTYPE)
