// Works out elements whose inputs lie across the grain of the result: load() takes the result's
// column as its row, and the other way round. Each thread turns a 4 x 4 block over in its registers,
// so that it both reads and writes whole vectors.
#version 460
#include "prelude.glsl"

// Threads go down the tile in strips this many blocks wide. A narrow strip lengthens the runs that
// a subgroup reads, which matters more than those that it writes.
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
            store4(batch, row + i, column, Quad(block[0][i], block[1][i], block[2][i], block[3][i]));
    } else {
        [[dont_unroll]] for (uint n = 0; n < 16; n++)
            if (row + n / 4 < rows && column + n % 4 < columns)
                store(batch, row + n / 4, column + n % 4, load(batch, column + n % 4, row + n / 4));
    }
}
