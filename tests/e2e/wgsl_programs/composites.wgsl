//// vector_constructors
fn test() {
    ints(vec4(a.xy, b.zw)); ints(vec4(1, a.xyz)); ints(vec4(a.x, b.xy, 4)); ints(vec4i());
    uints(vec4<u32>(vec3(u.x, v.xy), 9)); floats(vec4(vec2f(), vec2(x.x))); ints(vec4(a));
}

//// swizzles
fn test() {
    ints(a.wzyx); ints(a.rrga); ints(a.zyx.yx.xxyy); floats((x + y).bgra);
    var c = a;
    c.y = b.x; c.b += 2; c[3]--; ints(c);
}

//// vectors_indexed_at_run_time
fn test() {
    var c = a;
    c[u.x % 4] = b[v.x % 4]; c[u.y & 3] *= 3; ints(c);
    put((a + b)[lane % 4]); put(vec3(4, 5, 6)[lane % 3]);
}

//// matrix_products
fn test() {
    let wide = mat4x2(x.xy, x.zw, y.xy, y.zw);
    let tall = mat2x4(x, y);
    floats(vec4(wide * y, x * tall)); floats(tall * y.xy); floats(x.xy * wide);
    floats((tall * wide)[2]); floats(vec4((wide * tall)[0], (wide * tall)[1]));
}

//// matrix_arithmetic
fn test() {
    var m = mat3x3f(x.xyz, y.xyz, x.wzy);
    m += transpose(m); m *= 0.5; m -= 2 * mat3x3f(1, 0, 0, 0, 1, 0, 0, 0, 1); m *= m;
    floats(vec4(m[0], determinant(mat2x2(x.xy, y.xy)))); floats(vec4(m[2], m[1].y));
    floats(vec4(determinant(mat3x3(x.xyz, y.xyz, x.wzy)), determinant(mat4x4(x, y, x.wzyx, y * y)), 0, 0));
}

//// matrices_indexed_at_run_time
fn test() {
    var m: mat3x4f;
    m[lane % 3] = x; m[u.x % 3][v.x % 4] += 10;
    floats(m[0]); floats(m[1]); floats(m[2]); floats(mat2x4(x, y)[lane & 1]);
}

//// arrays_are_values
const primes = array(2, 3, 5, 7, 11);
fn reversed(list: array<i32, 3>) -> array<i32, 3> { return array(list[2], list[1], list[0]); }
fn test() {
    var first = array(a.x, a.y, 3);
    let copy = first;
    first[lane % 3] = primes[lane % 5];
    let back = reversed(first);
    ints(vec4(copy[lane % 3], back[0], back[1], back[2])); put(array<i32, 2>()[lane & 1]);
}

//// nested_arrays
fn test() {
    var grid: array<array<vec2i, 3>, 2>;
    grid[lane & 1][lane % 3] = a.xy; grid[u.x & 1][1].y += 5;
    let row = grid[1];
    grid[1] = grid[0]; grid[0] = row;
    for (var i = 0; i < 3; i++) { ints(vec4(grid[0][i], grid[1][i])); }
}

//// structs_are_values
struct Leaf { on: bool, at: vec3i }
struct Tree { leaves: array<Leaf, 2>, weight: f32, }
fn grown(tree: Tree) -> Tree { var next = tree; next.leaves[lane & 1].at.y++; next.weight *= 2; return next; }
fn test() {
    let tree = Tree(array(Leaf(a.x < 0, a.xyz), Leaf()), x.x);
    let next = grown(tree);
    ints(vec4(next.leaves[0].at, i32(next.leaves[0].on))); ints(vec4(next.leaves[1].at, tree.leaves[0].at.y));
    floats(vec4(tree.weight, next.weight, Tree().weight, grown(next).weight));
}

//// pointers_as_arguments
fn swap(p: ptr<function, i32>, q: ptr<function, i32>) { let kept = *p; *p = *q; *q = kept; }
fn order(p: ptr<function, i32>, q: ptr<function, i32>) { if *p > *q { swap(p, q); } }
fn raise(p: ptr<private, vec4i>) { (*p).x += 1; *p = (*p).yzwx; }
fn test() {
    var p = a.x; var q = a.y; var r = a.z;
    order(&p, &q); order(&q, &r); order(&p, &q); ints(vec4(p, q, r, 0));
    raise(&a); raise(&b); raise(&a); ints(a); ints(b);
}

//// a_pointer_keeps_its_index
struct Pair { left: vec2i, right: array<i32, 2> }
fn test() {
    var pairs: array<Pair, 3>;
    var i = lane % 2;
    let p = &pairs[i];
    i++;
    let q = &p.right[i & 1];
    p.left.y = a.x; *q = b.x; *&*q += 1; (*p).left[0] = 7;
    for (var k = 0; k < 3; k++) { ints(vec4(pairs[k].left, pairs[k].right[0], pairs[k].right[1])); }
}

//// aliases
alias Row = array<Cell, 2>;
alias Cell = vec2<Number>;
alias Number = i32;
alias Handle = ptr<function, Row>;
fn clear(row: Handle) { (*row)[lane & 1] = Cell(); }
fn test() { var row = Row(a.xy, Cell(Number(x.x), 2)); clear(&row); ints(vec4(row[0], row[1])); }
