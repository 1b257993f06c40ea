// Five loops for the barrier suite, each run by one workgroup.
//
// Every pass needs all of the one before, and after each barrier a thread reads what another wrote.
// So a compiler can drop neither work nor barriers without changing the result. The values are whole
// numbers below MODULUS, which f32 holds exactly: daemon/bench/suites/barrier.c gets the very same ones.

@group(0) @binding(0) var<storage> seeds: array<f32, N>;
@group(0) @binding(1) var<storage> weights: array<array<f32, N>, TERMS>;
@group(0) @binding(2) var<storage, read_write> state: array<array<f32, N>, 2>;
@group(0) @binding(3) var<storage, read_write> result: array<f32>;

struct Loop { steps: u32 }
var<immediate> run: Loop;

override workgroup = 256u; // A power of two.

const N = 1560u;
const TERMS = 60u;
const MODULUS = 4096.0;

var<workgroup> ring: array<f32, 2 * workgroup>;

fn wrap(value: f32) -> f32 {
    return value - MODULUS * floor(value * (1 / MODULUS));
}

fn first(i: u32) -> f32 {
    return wrap(floor(seeds[i] * MODULUS));
}

fn next(value: f32) -> f32 {
    return wrap(5 * value + 1);
}

// A place in a ring that is far from i, and so in another subgroup.
fn opposite(i: u32, count: u32) -> u32 {
    return (i + count / 2 + 1) % count;
}

@compute @workgroup_size(workgroup)
fn empty_loop(@builtin(local_invocation_index) thread: u32) {
    var value = first(thread);
    for (var step = 0u; step < run.steps; step++) {
        value = next(value);
    }
    result[thread] = value;
}

@compute @workgroup_size(workgroup)
fn workgroup_barriers(@builtin(local_invocation_index) thread: u32) {
    var value = first(thread);
    for (var step = 0u; step < run.steps; step++) {
        for (var iteration = 0u; iteration < 14; iteration++) {
            ring[iteration % 2 * workgroup + thread] = value;
            workgroupBarrier();
            value = next(ring[iteration % 2 * workgroup + opposite(thread, workgroup)]);
        }
    }
    result[thread] = value;
}

@compute @workgroup_size(workgroup)
fn storage_barriers(@builtin(local_invocation_index) thread: u32) {
    var value = first(thread);
    for (var step = 0u; step < run.steps; step++) {
        for (var iteration = 0u; iteration < 14; iteration++) {
            state[iteration % 2][thread] = value;
            storageBarrier();
            value = next(state[iteration % 2][opposite(thread, workgroup)]);
        }
    }
    result[thread] = value;
}

fn begin_state(thread: u32) {
    for (var i = thread; i < N; i += workgroup) {
        state[0][i] = first(i);
    }
    storageBarrier();
}

fn end_state(thread: u32) {
    for (var i = thread; i < N; i += workgroup) {
        result[i] = state[0][i];
    }
}

@compute @workgroup_size(workgroup)
fn elementwise(@builtin(local_invocation_index) thread: u32) {
    begin_state(thread);
    for (var iteration = 0u; iteration < 10 * run.steps; iteration++) {
        for (var i = thread; i < N; i += workgroup) {
            state[1 - iteration % 2][i] = next(state[iteration % 2][opposite(i, N)]);
        }
        storageBarrier();
    }
    end_state(thread);
}

@compute @workgroup_size(workgroup)
fn dot_products(@builtin(local_invocation_index) thread: u32) {
    begin_state(thread);
    for (var iteration = 0u; iteration < 4 * run.steps; iteration++) {
        for (var i = thread; i < N; i += workgroup) {
            let start = i % (N / TERMS) * TERMS;
            var sum = 0.0;
            for (var term = 0u; term < TERMS; term++) {
                sum += floor(8 * weights[term][i]) * state[iteration % 2][start + term];
            }
            state[1 - iteration % 2][i] = wrap(sum);
        }
        storageBarrier();
    }
    end_state(thread);
}
