// Every statement, and operands whose order matters.
diagnostic(off, derivative_uniformity);

@group(0) @binding(0) var<storage, read_write> out: array<i32>;
var<private> count = 0;
var<private> filled: u32;

fn next() -> i32 { count++; return count; }
fn put(x: i32) { out[filled] = x; filled += 1; }
@must_use fn is_odd(x: i32) -> bool { put(x); return (x & 1) == 1; }

fn pick(x: u32) -> i32 {
    switch x {
        case 0, 1u: { return 10; }
        case 2, default, { if x > 5 { break; } return 20; }
        case 3 {}
    }
    if x == 3 { return 30; } else if is_odd(i32(x)) { return 40; } else { return 50; }
}

fn loops() {
    var i = 0;
    loop {
        let step = 1 + i % 2;
        var seen: array<i32, 3>;
        let slot = &seen[i % 3];
        *slot += i;
        switch i { case 1 { continue; } default {} }
        put(seen[0] + seen[1] + seen[2]);
        continuing {
            i += step + *slot / 100;
            break if i > 6;
        }
    }
    loop { if i == 0 { break; } i--; }
    while next() < 9 && !is_odd(count * 2) { if count == 7 { continue; } put(-1); }
    for (var j = 0; j < 4; j++) { if j == 2 { continue; } let j = j * 2; put(j); }
    for (i = 0; i < 2; i += next() / count) { continue; }
    for (put(1); ; put(2)) { i++; if i > 3 { break; } }
}

@compute @workgroup_size(1) @diagnostic(off, some.rule)
fn main() {
    put(count + next() * 10 + count * 100);
    var list = array(0, 0, 0, 0, 0, 0);
    list[next()] = next();
    list[count] += next();
    count += next();
    put(list[2] + list[3] * 10 + count * 100);
    put(i32(is_odd(2) && is_odd(3)) + i32(is_odd(5) || is_odd(6)) + i32(is_odd(2) & is_odd(3)));
    count = 0;
    _ = &list[next()];
    _ = &out;
    _ = 1;
    next();
    ;
    @diagnostic(off, some.rule) { let count = count--1; { let count = count * 2; put(count); } }
    for (var i = 0u; i < 8; i++) { put(pick(i)); }
    loops();
    var bits = vec2(0xf0u, 7);
    bits <<= vec2(1u); bits.x >>= 2; bits[1] |= 32; bits &= vec2(255); bits ^= vec2(1);
    bits *= 3; bits /= 2; bits %= 50; bits.y--;
    put(i32(bits.x * 100 + bits.y));
    const_assert 1 < 2;
}
