/* SPIR-V as other compilers write it, and as none should. */
#include <string.h>

#include "built.h"

#define MODEL "OpMemoryModel Logical GLSL450\n"
#define ENTRY "OpEntryPoint GLCompute %main \"main\" OpExecutionMode %main LocalSize 1 1 1\n"
#define HEAD "OpCapability Shader " MODEL ENTRY
#define TYPES                                                                                      \
    "%void = OpTypeVoid %fn = OpTypeFunction %void %uint = OpTypeInt 32 0\n"                       \
    "%zero = OpConstant %uint 0 %four = OpConstant %uint 4\n"
#define FUNCTION(name, body)                                                                       \
    "%" name " = OpFunction %void None %fn %" name "_start = OpLabel\n" body                       \
    "\nOpReturn OpFunctionEnd\n"

/* Two compute entry points and a vertex one. Its buffers are in the style of SPIR-V 1.0. */
static const char several[] =
    "OpCapability Shader OpExtension \"SPV_KHR_non_semantic_info\"\n"
    "%notes = OpExtInstImport \"NonSemantic.Notes\"\n" MODEL
    "OpEntryPoint GLCompute %fill \"fill\" OpEntryPoint GLCompute %peek \"main\"\n"
    "OpEntryPoint Vertex %draw \"draw\"\n"
    "OpExecutionModeId %fill LocalSizeId %four %four %one OpExecutionMode %peek LocalSize 2 1 1\n"
    "OpSource GLSL 450 %file = OpString \"a\"\n"
    "!0x30003 !99 !1\n" /* OpSource, in a language yet to be invented. */
    "OpName %a \"a\" OpName %b \"b\"\n"
    "OpDecorate %block BufferBlock OpMemberDecorate %block 0 Offset 0\n"
    "OpDecorate %a DescriptorSet 0 OpDecorate %a Binding 0\n"
    "OpDecorate %b DescriptorSet 0 OpDecorate %b Binding 0\n" TYPES
    "%one = OpConstant %uint 1 %block = OpTypeStruct %uint\n"
    "%to_block = OpTypePointer Uniform %block %to_uint = OpTypePointer Uniform %uint\n"
    "%a = OpVariable %to_block Uniform %b = OpVariable %to_block Uniform\n" //
    FUNCTION("fill", "%p = OpInBoundsAccessChain %to_uint %b %zero %q = OpCopyObject %to_uint %p\n"
                     "%any = OpUndef %uint OpStore %q %any")                      //
    FUNCTION("peek", "%v = OpLoad %block %a %note = OpExtInst %void %notes 1 %a") //
    FUNCTION("draw", "");

static const struct interface *build_entry(const char *entry)
{
    struct module_source source = assembled(several);
    source.entry = entry;
    return build_source(source);
}

TEST(an_entry_point_is_chosen_by_name)
{
    const struct interface *kernel = build_entry("fill");
    assert_built();
    assert_string_equal(kernel->entry, "fill");
    assert_int_equal(kernel->binding_count, 1);
    assert_string_equal(kernel->bindings[0].name, "b");
    assert_int_equal(kernel->bindings[0].kind, BINDING_STORAGE);
    assert_true(kernel->bindings[0].writes && !kernel->bindings[0].reads);
    assert_int_equal(count_in_spirv("OpEntryPoint"), 1);
    assert_int_equal(count_in_spirv("\"main\""), 1);
    assert_int_equal(count_in_spirv("LocalSize"), 1);
    assert_int_equal(count_in_spirv("LocalSize 4 4 1"), 1);

    kernel = build_entry("main");
    assert_string_equal(kernel->bindings[0].name, "a");
    assert_true(kernel->bindings[0].reads && !kernel->bindings[0].writes);
    assert_int_equal(kernel->workgroup_size[0], 2);

    build_entry(NULL);
    assert_refused(STATUS_INVALID_ARGUMENT, "give one as the entry: \"fill\", \"main\"");
    build_entry("draw");
    assert_refused(STATUS_INVALID_ARGUMENT, "no compute entry point \"draw\"");
    build_source(assembled("OpCapability Shader " MODEL
                           "OpEntryPoint Vertex %main \"main\"\n" TYPES FUNCTION("main", "")));
    assert_refused(STATUS_UNSUPPORTED, "no compute entry point");
}

TEST(promises_and_undefined_values_do_not_reach_the_driver)
{
    build_entry("fill");
    assert_built();
    assert_int_equal(count_in_spirv("InBounds"), 0);
    assert_int_equal(count_in_spirv("OpUndef"), 0);
    assert_int_equal(count_in_spirv("NonSemantic"), 0);
}

TEST(either_byte_order_gives_the_same_module)
{
    struct arena arena = {0};
    build_entry("fill");
    struct blob expected = built.module.spirv;
    expected.bytes = arena_copy(&arena, expected.bytes, expected.size);

    struct module_source source = assembled(several);
    uint32_t *words = arena_copy(&arena, source.bytes, source.size);
    for (size_t i = 0; i < source.size / sizeof *words; i++)
        words[i] = __builtin_bswap32(words[i]);
    build_source((struct module_source){.bytes = words, .size = source.size, .entry = "fill"});
    assert_built();
    assert_int_equal(built.module.spirv.size, expected.size);
    assert_memory_equal(built.module.spirv.bytes, expected.bytes, expected.size);
    arena_free(&arena);
}

TEST(a_module_cut_anywhere_is_refused)
{
    struct module_source source = assembled(several);
    source.language = LANGUAGE_SPIRV;
    source.entry = "fill";
    while (source.size > 0) {
        source.size -= 2;
        build_source(source);
        assert_refused(STATUS_COMPILE_ERROR, "SPIR-V");
    }
}

TEST(invalid_modules_are_refused)
{
    build_source(assembled(HEAD TYPES FUNCTION("main", "%sum = OpIAdd %uint %four %nowhere")));
    assert_refused(STATUS_COMPILE_ERROR, "has not been defined");
    build_source(assembled(HEAD TYPES FUNCTION("main", "%r = OpFunctionCall %void %main")));
    assert_refused(STATUS_COMPILE_ERROR, "not valid for Vulkan");
}

TEST(a_pointer_must_lead_back_to_a_variable)
{
    build_source(assembled("OpCapability VariablePointers " HEAD TYPES FUNCTION("main", "")));
    assert_refused(STATUS_UNSUPPORTED, "variable pointers");

    /* Old validators let this one pass. */
    build_source(
        assembled(HEAD TYPES "%to_uint = OpTypePointer Workgroup %uint\n" //
                  FUNCTION("main", "%p = OpUndef %to_uint %q = OpCopyObject %to_uint %p")));
    assert_int_not_equal(built.status, STATUS_OK);
    assert_non_null(strstr(built.err.detail, "ointer"));
}

static uint32_t shared_words(const char *operation)
{
    struct text assembly = {0};
    text_printf(
        &assembly,
        "%s%%int = OpTypeInt 32 1 %%less7 = OpConstant %%int -7 %%c100 = OpConstant %%int 100\n"
        "%%least = OpConstant %%int -2147483648 %%less1 = OpConstant %%int -1\n"
        "%%x = OpSpecConstantOp %%int %s %%n = OpSpecConstantOp %%int IAdd %%x %%c100\n"
        "%%array = OpTypeArray %%uint %%n %%to_array = OpTypePointer Workgroup %%array\n"
        "%%tile = OpVariable %%to_array Workgroup\n%s",
        HEAD TYPES, operation, FUNCTION("main", "%v = OpLoad %array %tile"));
    const struct interface *kernel = build_source(assembled(assembly.chars));
    text_free(&assembly);
    assert_built();
    return kernel->shared_bytes / 4;
}

TEST(constant_operations_follow_the_rules_for_signs)
{
    assert_int_equal(shared_words("SDiv %less7 %four"), 100 - 1);
    assert_int_equal(shared_words("SRem %less7 %four"), 100 - 3);
    assert_int_equal(shared_words("SMod %less7 %four"), 100 + 1);
    assert_int_equal(shared_words("SDiv %less7 %less1"), 100 + 7);
    assert_int_equal(shared_words("SDiv %less7 %zero"), 100);
    assert_int_equal(shared_words("SRem %least %less1"), 100);
    assert_int_equal(shared_words("ShiftRightArithmetic %less7 %four"), 100 - 1);
    assert_int_equal(shared_words("IMul %least %four"), 100);
    assert_int_equal(shared_words("Not %less7"), 100 + 6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_entry_point_is_chosen_by_name),
        cmocka_unit_test(promises_and_undefined_values_do_not_reach_the_driver),
        cmocka_unit_test(either_byte_order_gives_the_same_module),
        cmocka_unit_test(a_module_cut_anywhere_is_refused),
        cmocka_unit_test(invalid_modules_are_refused),
        cmocka_unit_test(a_pointer_must_lead_back_to_a_variable),
        cmocka_unit_test(constant_operations_follow_the_rules_for_signs),
    };
    return cmocka_run_group_tests(tests, built_set_up, built_tear_down);
}
