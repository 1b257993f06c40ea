// Pointers into every address space, passed, bound and passed on.
requires unrestricted_pointer_parameters, pointer_composite_access;

struct Cell { weight: f32, hits: array<u32, 4> }
struct Counted { total: atomic<u32>, low: atomic<i32>, cells: array<Cell> }
@group(0) @binding(0) var<storage, read_write> data: Counted;
@group(0) @binding(1) var<uniform> scales: array<vec4f, 2>;
var<immediate> first: u32;
var<workgroup> near: array<Cell, 8>;
var<workgroup> arrived: atomic<u32>;
var<private> mine: Cell;

fn swap(a: ptr<function, u32>, b: ptr<function, u32>) { let t = *a; *a = *b; *b = t; }
fn rotate(list: ptr<function, array<u32, 3>>) { swap(&list[0], &(*list)[1]); swap(&list[1], &list[2]); }
fn hit(cell: ptr<storage, Cell, read_write>, i: u32) { cell.hits[i % 4]++; }
fn hit_last(cells: ptr<storage, array<Cell>, read_write>) { hit(&cells[arrayLength(cells) - 1], 1); }
fn weigh(cell: ptr<workgroup, Cell>, by: ptr<uniform, vec4f>) { (*cell).weight += by.y; }
fn clear(cell: ptr<private, Cell>) { *cell = Cell(); }
fn tally(counter: ptr<workgroup, atomic<u32>>) -> u32 { return atomicAdd(counter, 1); }

@compute @workgroup_size(8)
fn main(@builtin(local_invocation_index) id: u32) {
    var list = array(1u, 2, 3);
    var i = id;
    let cell = &data.cells[i];
    let same = cell;
    i += first + 1;
    rotate(&list);
    swap(&i, &list[id % 3]);
    hit(same, i);
    if id == 0 { hit_last(&data.cells); }
    weigh(&near[id], &scales[id & 1]);
    clear(&mine);
    tally(&arrived);
    storageBarrier();
    cell.weight = workgroupUniformLoad(&near[3]).weight + f32(workgroupUniformLoad(&arrived) + *&i);
    atomicSub(&data.total, list[0]);
    loop {
        let old = atomicLoad(&data.low);
        if atomicCompareExchangeWeak(&data.low, old, old - 1).exchanged { break; }
    }
}
