/* What a translation says that its kernel takes: layouts, bindings, constants and entry points. */
#include <stdio.h>
#include <string.h>

#include "support.h"

static void assert_offsets(const struct data_type *type, const char *spirv, const uint32_t *offsets,
                           size_t count)
{
    assert_int_equal(type->count, count);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(type->members[i].offset, offsets[i]);
        char decoration[32];
        snprintf(decoration, sizeof decoration, " Offset %u\n", offsets[i]);
        assert_non_null(strstr(spirv, decoration));
    }
}

TEST(the_interface_and_the_code_both_have_wgsls_layout)
{
    struct arena arena = {0};
    struct outcome outcome =
        translate_well((struct wgsl_params){.source = read_program(&arena, "layout")});
    const char *spirv = assemble(&arena, outcome.wgsl.glsl);
    const struct interface *interface = &outcome.wgsl.interface;

    const struct data_type *block = interface->bindings[0].type;
    assert_int_equal(interface->bindings[0].kind, BINDING_UNIFORM);
    assert_offsets(block, spirv, (uint32_t[]){0, 8, 24, 64, 192, 200, 256, 272}, 8);
    assert_int_equal(block->size, 320);
    assert_int_equal(block->members[1].type->stride, 8);
    assert_null(strstr(spirv, "MatrixStride 16"));
    assert_int_equal(block->members[3].type->stride, 64);
    assert_non_null(strstr(spirv, "ArrayStride 64\n"));
    assert_offsets(block->members[4].type, spirv, (uint32_t[]){0, 6}, 2);
    assert_int_equal(block->members[5].type->element->dtype, DTYPE_F16);
    assert_int_equal(block->members[7].type->stride, 4);
    assert_offsets(interface->push, spirv, (uint32_t[]){0, 12, 16}, 3);

    const struct binding *open = &interface->bindings[2];
    assert_string_equal(open->name, "open");
    assert_true(open->group == 2 && open->index == 7 && open->writes);
    assert_offsets(open->type, spirv, (uint32_t[]){0, 32}, 2);
    assert_int_equal(open->type->size, 32);
    assert_int_equal(open->type->members[1].type->count, 0);
    assert_int_equal(open->type->members[1].type->stride, 16);
    arena_free(&outcome.arena);
    arena_free(&arena);
}

static const char two_entries[] =
    "@group(1) @binding(0) var<storage> spare: f32;"
    "@group(0) @binding(1) var<storage, read_write> a: f32;"
    "@group(0) @binding(1) var<storage, read_write> b: u32;"
    "@group(0) @binding(0) var<uniform> c: f32; @group(0) @binding(0) var<uniform> d: f32;"
    "var<immediate> scale: f32; override needed: u32; override half = needed / 2;"
    "var<workgroup> list: array<u32, half>;"
    "@compute @workgroup_size(2, 3) fn first() { a = scale; }"
    "@compute @workgroup_size(needed) fn second() { b = list[3] / (needed - 1); }";

TEST(an_entry_point_has_its_own_bindings_and_those_that_share_no_place)
{
    struct outcome outcome =
        translate_well((struct wgsl_params){.source = two_entries, .entry = "first"});
    const struct interface *interface = &outcome.wgsl.interface;
    assert_string_equal(interface->entry, "first");
    assert_memory_equal(interface->workgroup_size, ((uint32_t[]){2, 3, 1}), 3 * sizeof(uint32_t));
    assert_int_equal(interface->binding_count, 2);
    assert_string_equal(interface->bindings[0].name, "a");
    assert_string_equal(interface->bindings[1].name, "spare");
    assert_string_equal(interface->push->members[0].name, "scale");
    assert_false(interface->constants[0].required || outcome.wgsl.incomplete);
    arena_free(&outcome.arena);
}

TEST(an_override_with_no_default_leaves_it_incomplete_until_given)
{
    struct wgsl_params params = {.source = two_entries, .entry = "second"};
    struct outcome outcome = translate_well(params);
    assert_true(outcome.wgsl.incomplete && outcome.wgsl.interface.constants[0].required);
    assert_null(outcome.wgsl.interface.push);
    arena_free(&outcome.arena);

    params.constants = &(struct constant_value){"needed", 24};
    params.constant_count = 1;
    outcome = translate_well(params);
    assert_false(outcome.wgsl.incomplete);
    assert_int_equal(outcome.wgsl.interface.workgroup_size[0], 24);
    assert_int_equal(outcome.wgsl.interface.constants[1].bits, 12);
    assert_non_null(strstr(outcome.wgsl.glsl, "shared uint[12]"));
    arena_free(&outcome.arena);
}

static void assert_refused(struct wgsl_params params, enum status status, const char *message)
{
    struct outcome outcome = translate(params);
    assert_int_equal(outcome.status, status);
    if (!strstr(outcome.err.detail, message))
        fail_msg("%s", outcome.err.detail);
    arena_free(&outcome.arena);
}

TEST(an_overrides_value_is_at_fault_only_where_the_entry_point_uses_it)
{
    struct wgsl_params params = {.source = two_entries,
                                 .entry = "second",
                                 .constants = &(struct constant_value){"needed", 4},
                                 .constant_count = 1};
    assert_refused(params, STATUS_COMPILE_ERROR, "index 3 is outside array<u32, half>");
    params.entry = "first";
    struct outcome outcome = translate_well(params);
    arena_free(&outcome.arena);
}

TEST(a_default_that_cannot_work_counts_as_none)
{
    struct wgsl_params params = {
        .source =
            "override size = 0; override step = 0; override all = 8; override part = all / step;"
            "var<workgroup> list: array<i32, size>;" MAIN "{ list[0] = part; list[0] /= step; }"};
    struct outcome outcome = translate_well(params);
    const struct spec_constant *constants = outcome.wgsl.interface.constants;
    assert_true(outcome.wgsl.incomplete && constants[0].required && constants[1].required);
    assert_false(constants[2].required || constants[3].required);
    arena_free(&outcome.arena);

    struct constant_value values[] = {{"size", 0}, {"step", 0}};
    params.constants = values;
    params.constant_count = COUNT_OF(values);
    assert_refused(params, STATUS_COMPILE_ERROR, "must be at least 1");
    values[0].bits = 3;
    assert_refused(params, STATUS_COMPILE_ERROR, "divides by zero");
    values[1].bits = 2;
    outcome = translate_well(params);
    assert_false(outcome.wgsl.incomplete);
    arena_free(&outcome.arena);
}

TEST(a_wrong_entry_or_constant_is_answered_with_the_choices)
{
    struct wgsl_params params = {.source = two_entries};
    assert_refused(params, STATUS_INVALID_ARGUMENT, "name one as `entry`: first, second");
    params.entry = "list";
    assert_refused(params, STATUS_INVALID_ARGUMENT, "'list'; those for compute are: first, second");
    params.entry = "first";
    params.constants = &(struct constant_value){"gain", 0x7f800000};
    params.constant_count = 1;
    assert_refused(params, STATUS_INVALID_ARGUMENT, "'gain'; the shader has: needed, half");
    params.source = "override gain = 1.0; @vertex fn first() {}" MAIN "{}";
    assert_refused(params, STATUS_INVALID_ARGUMENT, "'gain' is inf");
    params.constant_count = 0;
    assert_refused(params, STATUS_UNSUPPORTED, "'first' is a render stage");
    assert_refused((struct wgsl_params){.source = ""}, STATUS_COMPILE_ERROR, "no entry point");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_interface_and_the_code_both_have_wgsls_layout),
        cmocka_unit_test(an_entry_point_has_its_own_bindings_and_those_that_share_no_place),
        cmocka_unit_test(an_override_with_no_default_leaves_it_incomplete_until_given),
        cmocka_unit_test(an_overrides_value_is_at_fault_only_where_the_entry_point_uses_it),
        cmocka_unit_test(a_default_that_cannot_work_counts_as_none),
        cmocka_unit_test(a_wrong_entry_or_constant_is_answered_with_the_choices),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
