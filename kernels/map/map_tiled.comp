// Evaluates an elementwise expression whose inputs are transposed relative to its result. Each
// thread transposes a 4 x 4 block in registers, so that both its loads and its stores are whole
// vectors.
//
// The coordinates of load() are swapped: its row is the result's column, and its column the
// result's row.
#version 460
#include "prelude.glsl"

// Threads go down the tile in strips this many blocks wide. A narrow strip gives a subgroup longer
// contiguous reads and shorter contiguous writes, and the reads matter more.
const uint STRIP = 4;

void main()
{
    uint rows = params.store_rows;
    uint columns = params.store_columns;
    uint batch = group_index();
    uint thread = gl_LocalInvocationIndex;
    uint across = thread / (STRIP * TILE_ROWS / 4) * STRIP + thread % STRIP;
    uint down = thread / STRIP % (TILE_ROWS / 4);
    uint column = take_digit(batch, params.tiles_across) * TILE_COLUMNS + across * 4;
    uint row = take_digit(batch, params.tiles_down) * TILE_ROWS + down * 4;

    if (row + 4 <= rows && column + 4 <= columns) {
        Quad block[4];
        [[unroll]] for (uint j = 0; j < 4; j++)
            block[j] = load4(batch, column + j, row);
        [[unroll]] for (uint i = 0; i < 4; i++)
            store4(batch, row + i, column,
                   Quad(block[0][i], block[1][i], block[2][i], block[3][i]));
    } else {
        [[dont_unroll]] for (uint n = 0; n < 16; n++)
            if (row + n / 4 < rows && column + n % 4 < columns)
                store(batch, row + n / 4, column + n % 4, load(batch, column + n % 4, row + n / 4));
    }
}
