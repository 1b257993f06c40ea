// The last step of scatter_add. The updates have been sorted by destination row, so those for one
// row form a contiguous range. Each thread finds that range for its element, and adds its sum.
#version 460
#include "prelude.glsl"

#include "index/scatter_sums.glsl"

// Sums the sorted updates in [begin, end), as in a segment tree. At each level it adds the nodes at
// the two ends that do not fill a whole parent, and leaves the middle to the level above.
Value add_range(uint begin, uint end, uint batch, uint column)
{
    precise Value sum = IDENTITY;
    for (Level level = LEAVES; begin < end; level = level_above(level)) {
        uint middle_begin = min(begin + (FAN_IN - begin % FAN_IN) % FAN_IN, end);
        uint middle_end = max(end - end % FAN_IN, middle_begin);
        sum += add_nodes(level, begin, middle_begin, batch, column) +
               add_nodes(level, middle_end, end, batch, column);
        begin = middle_begin / FAN_IN;
        end = middle_end / FAN_IN;
    }
    return sum;
}

void main()
{
    uint batch, row, column;
    if (!find_cell(batch, row, column))
        return;
    precise Value value = WIDE(load)(batch, row, column);
    uint block = row >> params.block_bits;
    uint begin = load_u32(params.directory, block), end = load_u32(params.directory, block + 1);
    if (params.block_bits > 0) {
        begin = first_for(row, begin, end);
        end = first_for(row + 1, begin, end);
    }
    if (begin < end)
        value += add_range(begin, end, batch, column);
    WIDE(store)(batch, row, column, value);
}
