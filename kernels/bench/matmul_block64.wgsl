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

fn store_block(row: u32, column: u32, block: mat4x4f) {
    store(row, column, block[0]);
    store(row + 1, column, block[1]);
    store(row + 2, column, block[2]);
    store(row + 3, column, block[3]);
}

fn outer(down: vec4f, across: vec4f) -> mat4x4f {
    return mat4x4(down.x * across, down.y * across, down.z * across, down.w * across);
}

// A thread has four blocks of 4 by 4, half a tile apart. Each is a matrix whose vectors are its rows.
@compute @workgroup_size(SIDE, SIDE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) local: vec3u) {
    let top = sizes.first_row + group.y * TILE;
    let left = group.x * TILE;
    // Not an array, which a driver that does not unroll its loops would keep in memory.
    var upper_left = mat4x4f();
    var upper_right = mat4x4f();
    var lower_left = mat4x4f();
    var lower_right = mat4x4f();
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
            let upper = a_tile[depth][local.y];
            let lower = a_tile[depth][local.y + SIDE];
            let near = b_tile[depth][local.x];
            let far = b_tile[depth][local.x + SIDE];
            upper_left += outer(upper, near);
            upper_right += outer(upper, far);
            lower_left += outer(lower, near);
            lower_right += outer(lower, far);
        }
        workgroupBarrier();
    }
    let row = top + 4 * local.y;
    let column = left + 4 * local.x;
    store_block(row, column, upper_left);
    store_block(row, column + TILE / 2, upper_right);
    store_block(row + TILE / 2, column, lower_left);
    store_block(row + TILE / 2, column + TILE / 2, lower_right);
}
