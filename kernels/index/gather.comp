// Copies the rows that an index names. A bad index fails the job, and reads nothing.
#version 460
#include "prelude.glsl"

void main()
{
    uint batch, row, column;
    if (!find_cell(batch, row, column))
        return;
    uint from = find_row(row);
    Value value = Value(0);
    if (from != NO_ROW)
        value = WIDE(load)(batch, from, column);
    WIDE(store)(batch, row, column, value);
}
