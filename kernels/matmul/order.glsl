// The order in which workgroups take the result's tiles.

// Tiles are numbered down bands of this many rows, so that those that run together share more of
// their operands in the cache than a whole row of tiles would.
const uint BAND = 16;

// A workgroup's matrix, and its tile's first row and column there.
uvec3 tile_corner(uint group)
{
    uvec2 tiles = (uvec2(params.m, params.n) - 1) / uvec2(TILE_M, TILE_N) + 1;
    uint index = group % (tiles.x * tiles.y);
    uint band_top = index / (BAND * tiles.y) * BAND;
    uint band_height = min(BAND, tiles.x - band_top);
    uint in_band = index - band_top * tiles.y;
    return uvec3(group / (tiles.x * tiles.y), (band_top + in_band % band_height) * TILE_M,
                 in_band / band_height * TILE_N);
}
