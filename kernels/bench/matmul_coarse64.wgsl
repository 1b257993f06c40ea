// A baseline for c = a @ b: a 64 by 64 tile, 16 of k at a time, and 4 by 4 elements a thread.
// Workgroups: ceil(n / 64) by ceil(rows / 64), for the rows of c from first_row on.

struct Sizes { m: u32, k: u32, n: u32, first_row: u32 }

@group(0) @binding(0) var<storage> a: array<f32>;
@group(0) @binding(1) var<storage> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> c: array<f32>;
@group(0) @binding(3) var<uniform> sizes: Sizes;

const TILE = 64u;
const STEP = 16u;
const PART = 4u;
const SIDE = TILE / PART;

// A row has one float of padding, which spreads a column over the banks of shared memory.
var<workgroup> a_tile: array<array<f32, STEP + 1>, TILE>;
var<workgroup> b_tile: array<array<f32, TILE + 1>, STEP>;

fn a_at(row: u32, column: u32) -> f32 {
    if row < sizes.m && column < sizes.k {
        return a[row * sizes.k + column];
    }
    return 0.0;
}

fn b_at(row: u32, column: u32) -> f32 {
    if row < sizes.k && column < sizes.n {
        return b[row * sizes.n + column];
    }
    return 0.0;
}

@compute @workgroup_size(SIDE, SIDE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) local: vec3u) {
    let top = sizes.first_row + group.y * TILE;
    let left = group.x * TILE;
    var sums: array<array<f32, PART>, PART>;
    for (var start = 0u; start < sizes.k; start += STEP) {
        for (var i = 0u; i < PART; i++) {
            let row = local.y + i * SIDE;
            let column = local.x + i * SIDE;
            a_tile[row][local.x] = a_at(top + row, start + local.x);
            b_tile[local.y][column] = b_at(start + local.y, left + column);
        }
        workgroupBarrier();

        for (var depth = 0u; depth < STEP; depth++) {
            for (var i = 0u; i < PART; i++) {
                let from_a = a_tile[local.y + i * SIDE][depth];
                for (var j = 0u; j < PART; j++) {
                    sums[i][j] += from_a * b_tile[depth][local.x + j * SIDE];
                }
            }
        }
        workgroupBarrier();
    }
    for (var i = 0u; i < PART; i++) {
        for (var j = 0u; j < PART; j++) {
            let row = top + local.y + i * SIDE;
            let column = left + local.x + j * SIDE;
            if row < sizes.m && column < sizes.n {
                c[row * sizes.n + column] = sums[i][j];
            }
        }
    }
}
