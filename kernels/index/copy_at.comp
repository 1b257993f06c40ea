// Writes a part over a window of an array, at a position that is known only at run time. The index
// in the array of each of the part's elements is itself an expression.
#version 460
#include "prelude.glsl"

void main()
{
    uint batch, row, column;
    if (job_has_failed() || !find_cell(batch, row, column))
        return;
    uint element = row + column; // One of them is 0: see daemon/plan/kernels/index/position.c.
    WIDE(store)(0, 0, load_index(0, 0, element), WIDE(load)(0, 0, element));
}
