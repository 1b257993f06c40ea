//// branches
fn grade(n: i32) -> i32 {
    if n < -100 { return 0; } else if (n < 0) { return 1; } else if n == 0 { } else { return 3; }
    return 2;
}
fn test() { ints(vec4(grade(a.x), grade(a.y), grade(b.x), grade(b.y))); if lane > 9 { return; } put(1); }

//// switches
const TWO = 2;
fn test() {
    switch lane % 7 { case 0, TWO: { put(10); } default { put(20); } case 3u { put(30); if u.x > 5 { break; } put(31); } }
    switch a.x % 3 { case -1, default, 1 { put(40); } case -2, { switch lane { default { break; } } put(50); } }
}

//// a_switch_in_a_loop
fn test() {
    var trace = 0;
    for (var i = 0u; i < 6; i++) {
        switch (i + lane) % 4 { case 0 { continue; } case 1 { break; } case 2 { trace += 5; } default { if i > 3 { put(trace); return; } } }
        trace = trace * 3 + 1;
    }
    put(-trace);
}

//// continuing
fn test() {
    var i = 0u; var trace = 0u;
    loop {
        let stride = 1 + (i & 1);
        if (i + lane) % 3 == 0 { continue; }
        trace = trace * 7 + i;
        continuing { i += stride; let over = i > lane; break if over; }
    }
    uints(vec4(i, trace, 0, 1));
}

//// a_loop_within_continuing
fn test() {
    var i = 0u; var trace = 1u;
    loop {
        if i >= lane % 5 { break; }
        if i == 1 { continue; }
        trace *= 3;
        continuing { for (var k = 0u; ; k++) { if k == 1 { continue; } if k > i { break; } trace += k; } i++; }
    }
    uints(vec4(trace));
}

//// for_and_while
var<private> calls = 0;
fn below(n: u32) -> bool { calls++; return n < lane % 6; }
fn advance(n: ptr<function, u32>) { *n += 1; }
fn test() {
    var n = 0u;
    while below(n) { n++; if n == 2 { continue; } calls += 100; }
    for (n = 0; below(n); advance(&n)) { if n == 1 { continue; } calls += 1000; }
    for (;;) { n += 3; if n > 10 { break; } }
    ints(vec4(calls, i32(n), 0, 0));
}

//// a_declaration_in_a_loop_starts_afresh
fn test() { for (var i = 0; i < 3; i++) { var list = array<i32, 2>(); var n = 1; list[lane & 1] += i; n += i; ints(vec4(list[0], list[1], n, 0)); } }

//// compound_assignment
fn test() {
    var c = a; var w = u.x; var z = x;
    c += b; c *= 3; c -= 1; c |= vec4(8); c ^= b; c &= vec4(0xffff); c >>= vec4(1u); ints(c);
    w++; w %= 1000; w /= 3; w <<= 2; w--; uints(vec4(w));
    z *= y; z /= 2; z %= 1; z *= mat4x4(x, y, x, y); floats(z);
}

//// operands_run_from_left_to_right
var<private> n = 1;
fn next() -> i32 { n = n * 2 + 1; return n; }
fn digits(p: i32, q: i32, r: i32) -> i32 { return p * 10000 + q * 100 + r; }
fn test() {
    put(n + next() * n); put(digits(n, next(), n)); ints(vec4(next(), n, next(), n));
    put(select(next(), next(), lane > 3)); put(array(n, next())[lane & 1]); _ = next(); put(n);
}

//// an_assignment_finds_its_place_once
var<private> n = 0;
fn next() -> i32 { n++; return n; }
fn test() {
    var list = array(10, 20, 30, 40, 50, 60);
    list[next()] += 5; list[next()]++; list[next()] = next();
    ints(vec4(list[1], list[2], list[3], list[4])); put(n);
}

//// logical_operators_guard_statements
var<private> trace = 0;
fn note(digit: i32, result: bool) -> bool { trace = trace * 10 + digit; return result; }
fn test() {
    let p = a < b;
    let first = note(1, p.x) && p.y && !p.z;
    let second = note(2, p.y) || (p.z && !p.w);
    let third = note(3, p.x) & note(4, p.y);
    if note(5, p.z) { } else if note(6, p.w) || p.x { trace *= 2; }
    put(trace); bools(vec4(first, second, third, true));
}
