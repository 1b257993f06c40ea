// A baseline for c = a @ b: a 64 by 64 tile, 8 of k at a time, and 8 by 8 elements a thread, which
// it reads from shared memory and sums as vec4s.
// Workgroups: ceil(n / 64) by ceil(rows / 64), for the rows of c from first_row on.

struct Sizes { m: u32, k: u32, n: u32, first_row: u32 }

@group(0) @binding(0) var<storage> a: array<f32>;
@group(0) @binding(1) var<storage> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> c: array<f32>;
@group(0) @binding(3) var<uniform> sizes: Sizes;

const TILE = 64u;
const STEP = 8u;
const SIDE = 8u;

// For each depth, a column of a and a row of b.
var<workgroup> a_tile: array<array<vec4f, TILE / 4>, STEP>;
var<workgroup> b_tile: array<array<vec4f, TILE / 4>, STEP>;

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

fn store(row: u32, column: u32, values: vec4f) {
    for (var i = 0u; i < 4u; i++) {
        if row < sizes.m && column + i < sizes.n {
            c[row * sizes.n + column + i] = values[i];
        }
    }
}

// A thread has four blocks of 4 by 4, half a tile apart. Each is a matrix whose vectors are its rows.
@compute @workgroup_size(SIDE, SIDE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) local: vec3u) {
    let top = sizes.first_row + group.y * TILE;
    let left = group.x * TILE;
    var sums: array<array<mat4x4f, 2>, 2>;
    for (var start = 0u; start < sizes.k; start += STEP) {
        for (var i = 0u; i < 2u; i++) {
            let row = top + 4 * (local.y + i * SIDE);
            let x = start + local.x;
            a_tile[local.x][local.y + i * SIDE] =
                vec4(a_at(row, x), a_at(row + 1, x), a_at(row + 2, x), a_at(row + 3, x));
            let column = left + 4 * (local.x + i * SIDE);
            let y = start + local.y;
            b_tile[local.y][local.x + i * SIDE] =
                vec4(b_at(y, column), b_at(y, column + 1), b_at(y, column + 2), b_at(y, column + 3));
        }
        workgroupBarrier();

        for (var depth = 0u; depth < STEP; depth++) {
            for (var i = 0u; i < 2u; i++) {
                let down = a_tile[depth][local.y + i * SIDE];
                for (var j = 0u; j < 2u; j++) {
                    let across = b_tile[depth][local.x + j * SIDE];
                    sums[i][j] +=
                        mat4x4(down.x * across, down.y * across, down.z * across, down.w * across);
                }
            }
        }
        workgroupBarrier();
    }
    for (var i = 0u; i < 2u; i++) {
        for (var j = 0u; j < 2u; j++) {
            for (var row = 0u; row < 4u; row++) {
                store(top + 4 * (local.y + i * SIDE) + row, left + 4 * (local.x + j * SIDE),
                      sums[i][j][row]);
            }
        }
    }
}
