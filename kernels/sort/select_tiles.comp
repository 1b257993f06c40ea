// Keeps the `keep` entries of each tile that would be sorted first, by a radix select on the keys
// in its registers.
#version 460
#include "prelude.glsl"

#include "sort/tiles.glsl"

#include "sort/cut.glsl"

#include "sort/compact.glsl"

shared Cut narrowed;

void main()
{
    Tile tile = find_tile();
    Key keys[ITEMS];
    read_keys(tile, keys);

    Cut cut = first_cut(min(params.keep, params.columns - tile.start));
    histogram[THREAD] = 0;
    barrier();
    while (cut.settled == 0) {
        count_tied(cut, keys);
        barrier();
        if (narrow(cut, histogram[THREAD]))
            narrowed = cut;
        histogram[THREAD] = 0;
        barrier();
        cut = narrowed;
    }

    compact_tile(tile, keys, cut, tile.index * params.keep);
}
