// Finds which matrices and which range of k a workgroup or thread works on.
//
// All the matmul kernels compute [m, k] @ [k, n], with the defines and params of
// daemon/plan/kernels/matmul/steps.c. They share these terms:
//
//     mn        An operand's index that is not k: a row of a, or a column of b. Seen as [mn, k],
//               both operands can be loaded by the same code.
//     K-major   An operand in which k is the contiguous axis. Otherwise mn is. The params give
//               the stride of the other axis.
//     tile      The TILE_M x TILE_N block of the result that one workgroup computes.
//     part      The PART_M x PART_N block of a tile that one thread or subgroup computes.
//     split-K   Dividing k into ranges of params.split_depth, each for its own workgroups. They
//               store partial results, which matmul/split_k_reduce.comp adds up.

// One matrix of the batch, summed over one split of k.
struct Work {
    uint slice; // The batch index to give store(): [split, batch], flattened.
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
