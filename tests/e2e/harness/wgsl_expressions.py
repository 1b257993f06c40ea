"""Random WGSL expressions that are well typed, and whose values the standard fixes exactly."""

import re

# By result: templates whose holes are scalar types. T is the result's own, and in capitals a hole
# has the result's width; in lower case it is a scalar. A digit after it is a width, and ! makes it
# a plain input, which keeps products of floats exact. # is the result's type.
SHARED = ["select({T}, {T}, {B})", "select({T}, {T}, {b})"]
NUMBER = [*SHARED, "({T} + {T})", "({T} - {t})", "min({T}, {T})", "max({T}, {T})", "abs({T})"]
INTEGER = [
    *NUMBER,
    *(f"({{T}} {operator} {{T}})" for operator in "*/%&|^"),
    *(f"({{T}} {operator} {{U}})" for operator in ["<<", ">>"]),
    *(f"{name}({{T}})" for name in ["countOneBits", "countLeadingZeros", "countTrailingZeros"]),
    *(f"{name}({{T}})" for name in ["firstLeadingBit", "firstTrailingBit", "reverseBits", "~"]),
    *["({T} / 7)", "(1000 % {T})", "({t} / {T})", "({T} * 0x1234567)", "clamp({T}, {T}, {T})"],
    *["extractBits({T}, {u} % 40, {u} % 40)", "insertBits({T}, {T}, {u} % 40, {u} % 40)"],
    *["#({B})", "#({F})", "#(dot({T3}, {T3}))"],
]
RULES = {
    "I": [*INTEGER, "(-{I})", "sign({I})", "({I} % -5)", "#({U})", "bitcast<#>({U})"],
    "U": [*INTEGER, "#({I})", "#(pack4xI8({I4}))", "#(pack4xU8Clamp({U4}))"],
    "F": [
        *NUMBER,
        *(f"{name}({{F}})" for name in ["floor", "ceil", "round", "trunc", "fract", "sign", "-"]),
        *["({F} * {F!})", "({F} / 4)", "({F} % 2)", "step({F}, {F})", "saturate({F})"],
        *["fma({F!}, {F}, {F})", "#({I} % 16)", "#({B})", "#(dot({F2}, {F2!}))"],
    ],
    "B": [
        *SHARED,
        *(f"({{{t}}} {sign} {{{t}}})" for t in "IUF" for sign in ["<", "<=", ">", "==", "!="]),
        *["(!{B})", "({B} & {B})", "({B} | {B})", "({B} != {B})", "#({I})", "#({F})"],
        *["#({b} && {b})", "#({b} || {b})", "#(all({B2}))", "#(any({B3}))"],
    ],
}
INPUTS = {"I": ["a", "b"], "U": ["u", "v"], "F": ["x", "y"], "B": ["(a < b)", "(x > y)"]}
SCALARS = {"I": "i32", "U": "u32", "F": "f32", "B": "bool"}
RECORDERS = {"I": "ints", "U": "uints", "F": "floats", "B": "bools"}


def expression(rng, kind, width, depth):
    if depth == 0:
        return f"{rng.choice(INPUTS[kind])}.{''.join(rng.choice(list('xyzw'), width))}"
    if width > 1 and rng.random() < 0.1:
        left = rng.integers(1, width)
        parts = [expression(rng, kind, part, depth - 1) for part in (left, width - left)]
        return f"vec{width}({', '.join(parts)})"

    def fill(hole):
        letter, given, plain = hole.groups()
        inner = int(given) if given else width if letter.isupper() else 1
        inner_kind = kind if letter in "Tt" else letter.upper()
        return expression(rng, inner_kind, inner, 0 if plain else depth - 1)

    name = SCALARS[kind] if width == 1 else f"vec{width}<{SCALARS[kind]}>"
    return re.sub(r"\{(\w)(\d?)(!?)\}", fill, rng.choice(RULES[kind]).replace("#", name))


def random_statements(rng, count, depth=3):
    """Each statement records one row, and they cycle through the scalar types."""
    kinds = [list(RULES)[index % len(RULES)] for index in range(count)]
    return [f"{RECORDERS[kind]}({expression(rng, kind, 4, depth)});" for kind in kinds]
