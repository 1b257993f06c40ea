/* What is added to a kernel for a driver that cuts loops short. Each build validates its result. */
#include <string.h>

#include "built.h"

static const struct interface *build_checked(struct module_source source)
{
    built.target.cuts_loops = true;
    return build_source(source);
}

static const struct interface *build_checked_text(const char *text)
{
    return build_checked((struct module_source){.bytes = text, .size = strlen(text)});
}

TEST(the_status_follows_the_last_binding_and_no_uniform_is_used_directly)
{
    const struct interface *interface = build_checked_text(
        GLSL "struct Pair { vec2 a; uint b[2]; };\n"
             "layout(set = 1, binding = 3) uniform U { Pair pair; };\n"
             "layout(binding = 7) buffer Y { uint y[]; };\n"
             "layout(push_constant) uniform P { uint n; };\n"
             "void main() { Pair p = pair; for (uint i = 0; i < n; i++) y[i] = p.b[1] + y[0]; }");
    assert_built();
    assert_int_equal(interface->binding_count, 3);
    assert_true(interface->bindings[2].group == 1 && interface->bindings[2].index == 4);
    assert_int_equal(module_user_interface(&built.module).binding_count, 2);
    assert_int_equal(count_in_spirv("OpLoopMerge"), 2);
    assert_int_equal(count_in_spirv("OpFunctionCall"), 3); /* The user's main, `pair` and `n`. */
}

TEST(spirv_1_0_gets_a_buffer_block)
{
    struct module_source source =
        assembled("OpCapability Shader\nOpMemoryModel Logical GLSL450\n"
                  "OpEntryPoint GLCompute %main \"main\"\nOpExecutionMode %main LocalSize 1 1 1\n"
                  "%void = OpTypeVoid\n%type = OpTypeFunction %void\n"
                  "%main = OpFunction %void None %type\n%0 = OpLabel\nOpReturn\nOpFunctionEnd");
    ((uint32_t *)source.bytes)[1] = 0x10000;
    assert_int_equal(build_checked(source)->binding_count, 1);
    assert_built();
    assert_int_equal(count_in_spirv("BufferBlock"), 1);
}

TEST(a_kernel_must_leave_room_for_the_status)
{
    built.target.user.max_storage_bindings = 1;
    build_checked_text(GLSL "layout(binding = 0) buffer Y { uint y[]; }; void main() {}");
    assert_refused(STATUS_UNSUPPORTED, "one more storage binding");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_status_follows_the_last_binding_and_no_uniform_is_used_directly),
        cmocka_unit_test(spirv_1_0_gets_a_buffer_block),
        cmocka_unit_test(a_kernel_must_leave_room_for_the_status),
    };
    return cmocka_run_group_tests(tests, built_set_up, built_tear_down);
}
