// The first step of scatter and scatter_add. It checks each index and stores the row that it names,
// as a key to sort by.
#version 460
#include "prelude.glsl"

void main()
{
    uint batch, i, column;
    if (find_cell(batch, i, column))
        store_u32(params.found, i, row_named(uint64_t(load_index(0, 0, i)), true));
}
