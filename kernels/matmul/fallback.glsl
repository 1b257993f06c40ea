// Shares a product's result, in blocks of VERDICT x VERDICT, between tensor cores and the plain
// kernel. Both run, ask this, and leave the other's blocks alone, so the host need never know.

#include "matmul/accuracy.glsl"

// Adds up as one note does: the largest debt, and whether any is lossy.
uint block_note(uint64_t notes, uint matrix, uint padded_lines, uint line)
{
    uint debt = 0, flags = 0;
    [[unroll]] for (uint i = 0; i < VERDICT; i += FRAGMENT) {
        uint at = min(line / VERDICT * VERDICT + i, padded_lines - 1);
        uint note = load_u32(notes, (matrix * padded_lines + at) / FRAGMENT);
        debt = max(debt, note & ~LOSSY);
        flags |= note & LOSSY;
    }
    return debt | flags;
}

bool packing_suffices(uint batch, uint row, uint column)
{
    uint a = block_note(params.packed_a + params.a_notes_offset, a_matrix(0, 0, batch), params.a_padded_lines, row);
    uint b = block_note(params.packed_b + params.b_notes_offset, b_matrix(0, 0, batch), params.b_padded_lines, column);
    return ((a | b) & LOSSY) == 0 || (a & ~LOSSY) + (b & ~LOSSY) <= params.steps * FRAGMENT;
}
