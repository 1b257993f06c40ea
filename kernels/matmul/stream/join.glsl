// Adds up the sharers' sums in a fixed order, and stores them. They go through shared memory in
// passes of JOIN_ROWS rows of x.

// The padding spreads a column over the banks.
shared SUM_SCALAR partials[SUBGROUPS][JOIN_ROWS][PART_ROWS + 1];

// The kernel defines this, to call share_sum() once for each of its subgroup's sums.
void share_sums(uint pass);

// The rows count from the part's first.
void share_sum(uint pass, uint x_row, uint w_row, SUM_SCALAR sum)
{
    if (x_row / JOIN_ROWS == pass)
        partials[gl_SubgroupID][x_row % JOIN_ROWS][w_row] = sum;
}

void store_pass(uint pass)
{
    uint rows_log2 = findMSB(SUBGROUPS * PART_ROWS) - params.sharers_log2;
    for (uint i = gl_LocalInvocationIndex; i < JOIN_ROWS << rows_log2; i += THREADS) {
        // Adjacent threads store adjacent columns of the result.
        uint x_row = bool(X_IS_A) ? i >> rows_log2 : i % JOIN_ROWS;
        uint w_row = bool(X_IS_A) ? i & (1u << rows_log2) - 1 : i / JOIN_ROWS;
        uint first = w_row / PART_ROWS << params.sharers_log2;
        SUM_SCALAR sum = 0;
        [[unroll]] for (uint sharer = 0; sharer < SUBGROUPS; sharer++)
            if (sharer >> params.sharers_log2 == 0)
                sum += partials[first + sharer][x_row][w_row % PART_ROWS];

        uvec2 at = uvec2(work.x_first + pass * JOIN_ROWS + x_row, work.w_first + w_row);
        if (at.x < params.x_count && at.y < params.w_count)
            store(work.slice, at[1 - X_IS_A], at[X_IS_A], sum);
    }
}

void join_and_store()
{
    [[dont_unroll]] for (uint pass = 0; pass * JOIN_ROWS < x_rows_here(); pass++) {
        if (pass > 0)
            barrier();
        share_sums(pass);
        barrier();
        store_pass(pass);
    }
}
