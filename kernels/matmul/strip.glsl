// Stores the sums that a subgroup holds as cooperative matrices, for matmul/tensor.comp and
// matmul/packed.comp.
//
// Which lane holds which sum is up to the driver, so each row of fragments (a *strip*) goes through
// shared memory on its way to store4(). The including kernel defines FragmentSum, its size
// FRAGMENT_M x FRAGMENT_N, the array sums[DOWN][ACROSS], and finish_sums(). It may name in STRIPS a
// shared array of uvec4 that it no longer needs, with room for STRIP_QUADS for each subgroup.

#define ROW_QUADS (PART_N / 4)
// One quad of padding in each row avoids bank conflicts.
const uint STRIP_QUADS = FRAGMENT_M * (ROW_QUADS + 1);

#ifndef STRIPS
#define STRIPS strips
shared uvec4 strips[THREADS / SUBGROUP_SIZE * STRIP_QUADS];
#endif

// Gives the results for the bits of four adjacent sums, which start at this row and column of the
// subgroup's part.
SUM_VECTOR finish_sums(uvec4 bits, uvec2 in_part);

void store_strip(FragmentSum strip[ACROSS], uint slice, uvec2 corner, uint top)
{
    uint base = gl_SubgroupID * STRIP_QUADS;
    [[unroll]] for (uint j = 0; j < ACROSS; j++)
        coopMatStore(strip[j], STRIPS, base + j * FRAGMENT_N / 4, ROW_QUADS + 1,
                     gl_CooperativeMatrixLayoutRowMajor);
    subgroupBarrier();
    const uint quads = FRAGMENT_M * ROW_QUADS;
    [[dont_unroll]] for (uint first = 0; first < quads; first += SUBGROUP_SIZE) {
        uint quad = first + gl_SubgroupInvocationID;
        uint row = quad / ROW_QUADS;
        uvec2 in_part = uvec2(top + row, quad % ROW_QUADS * 4);
        uvec2 at = corner + in_part;
        if ((quads % SUBGROUP_SIZE == 0 || quad < quads) && at.x < params.m && at.y < params.n)
            store4(slice, at.x, at.y, finish_sums(STRIPS[base + quad + row], in_part));
    }
    subgroupBarrier();
}

// `corner` is the part's first row and column in the result. Every subgroup must call this, even
// one outside the matrix: lavapipe loses the work of a subgroup that passes more barriers than the
// last one in its workgroup.
void store_part(uint slice, uvec2 corner)
{
    [[unroll]] for (uint i = 0; i < DOWN; i++)
        store_strip(sums[i], slice, corner, i * FRAGMENT_M);
}
