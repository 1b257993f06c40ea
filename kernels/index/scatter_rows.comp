// Checks each index, and writes down the row that it names.
#version 460
#include "prelude.glsl"

void main()
{
    uint batch, i, column;
    if (find_cell(batch, i, column))
        store_u32(params.found, i, find_row(i));
}
