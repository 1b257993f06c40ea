// Copies the rows that an index array names. An index that is out of range reads nothing, and fails
// the job.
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
