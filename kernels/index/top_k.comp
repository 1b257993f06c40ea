// The last step of top_k. It loads the values at the positions that the sort found. The sort's keys
// cannot be converted back, because they have lost the sign of a zero and the payload of a NaN.
#version 460
#include "prelude.glsl"

void main()
{
    uint batch, rank, column;
    if (!find_cell(batch, rank, column))
        return;
    uint position = load_u32(params.positions, batch * params.threads_down.value + rank);
    store(batch, rank, 0, load(batch, position, 0));
#if INDICES
    store_index(batch, rank, 0, int64_t(position));
#endif
}
