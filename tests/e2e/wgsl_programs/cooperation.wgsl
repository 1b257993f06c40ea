//// a_scan_in_shared_memory
var<workgroup> sums: array<u32, LANES>;
fn test() {
    sums[lane] = u.x;
    for (var reach = 1u; reach < LANES; reach *= 2) {
        workgroupBarrier();
        var before = 0u;
        if lane >= reach { before = sums[lane - reach]; }
        workgroupBarrier();
        sums[lane] += before;
    }
    uints(vec4(sums[lane]));
}

//// storage_barrier
@group(1) @binding(0) var<storage, read_write> mail: array<i32>;
fn test() { mail[lane] = a.x; storageBarrier(); put(mail[(lane + 13) % LANES]); }

//// uniform_load
struct Notice { rounds: u32, text: vec2i }
var<workgroup> notice: Notice;
fn test() {
    if lane == 17 { notice = Notice(3, a.xy); }
    let seen = workgroupUniformLoad(&notice);
    for (var i = 0u; i < seen.rounds; i++) { workgroupBarrier(); ints(seen.text.xyxy + b); }
}

//// atomics_in_storage
struct Totals { sum: atomic<u32>, least: atomic<i32>, most: atomic<u32>, bits: array<atomic<u32>, 3>, bins: array<atomic<i32>> }
@group(1) @binding(0) var<storage, read_write> totals: Totals;
fn test() {
    atomicAdd(&totals.sum, u.x); atomicMin(&totals.least, a.x); atomicMax(&totals.most, u.y);
    atomicAnd(&totals.bits[0], ~(1u << (lane / 2))); atomicOr(&totals.bits[1], lane); atomicXor(&totals.bits[2], v.x);
    atomicSub(&totals.bins[u.z % 5], b.x); put(1);
}

//// atomics_in_shared_memory
var<workgroup> own: array<atomic<i32>, LANES>;
var<workgroup> count: atomic<u32>;
fn test() {
    let p = &own[lane];
    atomicStore(p, a.x); atomicStore(&count, 0);
    workgroupBarrier();
    ints(vec4(atomicAdd(p, 5), atomicMax(p, b.x), atomicExchange(p, 9), atomicLoad(p)));
    let missed = atomicCompareExchangeWeak(p, 8, 1);
    while !atomicCompareExchangeWeak(p, 9, b.y).exchanged { }
    atomicAdd(&count, lane);
    workgroupBarrier();
    ints(vec4(missed.old_value, i32(missed.exchanged), atomicLoad(p), i32(atomicLoad(&count))));
}

//// subgroup_reductions
fn test() {
    ints(subgroupAdd(a)); uints(vec4(subgroupMul(u.x | 1), subgroupAnd(u.y), subgroupOr(u.z), subgroupXor(u.w)));
    floats(vec4(subgroupMin(x.xy), subgroupMax(y.xy))); bools(vec4(subgroupAll(lane < 30), subgroupAny(lane == 3), true, true));
}

//// subgroup_scans
fn test() {
    ints(vec4(subgroupInclusiveAdd(a.x), subgroupExclusiveAdd(a.y), subgroupInclusiveMul(a.z), subgroupExclusiveMul(a.w)));
    uints(subgroupBallot(x.x > 0)); floats(subgroupInclusiveAdd(x));
}

//// subgroup_shuffles {"entry": "shuffle"}
@compute @workgroup_size(LANES)
fn shuffle(@builtin(local_invocation_index) index: u32, @builtin(subgroup_invocation_id) place: u32, @builtin(subgroup_size) size: u32) {
    begin(index);
    let up = subgroupShuffleUp(a.x, 1u); let down = subgroupShuffleDown(a.x, 1u);
    ints(vec4(select(up, 0, place == 0), select(down, 0, place == size - 1), subgroupShuffleXor(a.y, 3u), subgroupShuffle(a.z, u.x % 4)));
    floats(vec4(subgroupBroadcast(x.xy, 2u), subgroupBroadcastFirst(y.xy)));
    ints(vec4(quadBroadcast(b.x, 1u), quadSwapX(b.y), quadSwapY(b.z), quadSwapDiagonal(b.w)));
}
fn test() { }
