/* WGSL keeps its own names, and gains what only its SPIR-V can tell. */
#include <string.h>

#include "built.h"

static const struct interface *build_with_width(uint64_t width)
{
    static const char text[] =
        "override width: u32;\n"
        "@group(0) @binding(0) var<storage, read_write> uint: array<u32>;\n"
        "@group(1) @binding(0) var<storage, read_write> out: array<u32>;\n"
        "var<workgroup> tile: array<u32, 100>;\n"
        "@compute @workgroup_size(width) fn go() { out[0] = tile[uint[0]]; }";
    const struct constant_value value = {"width", width};
    return build_source((struct module_source){
        .bytes = text, .size = sizeof text - 1, .constants = &value, .constant_count = width > 0});
}

TEST(the_interface_has_the_users_names_and_the_codes_accesses)
{
    const struct interface *kernel = build_with_width(32);
    assert_built();
    assert_int_equal(built.module.language, LANGUAGE_WGSL);
    assert_string_equal(kernel->entry, "go");
    assert_string_equal(kernel->bindings[0].name, "uint");
    assert_true(kernel->bindings[0].reads && !kernel->bindings[0].writes);
    assert_true(kernel->bindings[1].writes && !kernel->bindings[1].reads);
    assert_int_equal(kernel->shared_bytes, 400);
    assert_int_equal(count_in_spirv("LocalSize 32 1 1"), 1);
}

TEST(without_a_required_constant_there_is_nothing_to_run)
{
    const struct interface *kernel = build_with_width(0);
    assert_built();
    assert_true(kernel->constants[0].required);
    assert_int_equal(built.module.spirv.size, 0);
}

TEST(refusals_speak_of_the_users_source)
{
    build_with_width(2000);
    assert_refused(STATUS_UNSUPPORTED, "2000 x 1 x 1");
    build_text("@compute @workgroup_size(1)\nfn main() { let a = nothing; }");
    assert_refused(STATUS_COMPILE_ERROR, "nothing");
    assert_int_equal(built.module.diagnostics.items[0].line, 2);
    assert_int_equal(built.module.diagnostics.items[0].column, 21);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_interface_has_the_users_names_and_the_codes_accesses),
        cmocka_unit_test(without_a_required_constant_there_is_nothing_to_run),
        cmocka_unit_test(refusals_speak_of_the_users_source),
    };
    return cmocka_run_group_tests(tests, built_set_up, built_tear_down);
}
