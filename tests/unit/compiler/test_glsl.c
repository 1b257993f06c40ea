/* GLSL, from its diagnostics to its interface and the device's limits. */
#include <string.h>

#include "built.h"
#include "compiler/language.h"

#define OUT "layout(binding = 0) buffer Out { uint y[]; };\n"
#define ENABLE(name) "#extension GL_" name " : require\n"

TEST(languages_are_told_by_content)
{
    static const struct {
        const char *source;
        enum language language;
    } cases[] = {
        {"#version 450\nvoid main() {}", LANGUAGE_GLSL},
        {"\xef\xbb\xbf// by a@b, fn f\r\n/* @ */ #version 450", LANGUAGE_GLSL},
        {"void main() {}", LANGUAGE_GLSL},
        {"/* #version 450 */ @compute @workgroup_size(1) fn main() {}", LANGUAGE_WGSL},
        {"#import things\n@compute fn main() {}", LANGUAGE_WGSL},
        {"fn main() {} // void main", LANGUAGE_WGSL},
        {"\x03\x02\x23\x07", LANGUAGE_SPIRV},
        {"\x07\x23\x02\x03", LANGUAGE_SPIRV},
        {"/* @compute", LANGUAGE_UNKNOWN},
        {"", LANGUAGE_UNKNOWN},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(language_of(cases[i].source, strlen(cases[i].source)), cases[i].language);
    build_text("<html>");
    assert_refused(STATUS_COMPILE_ERROR, "do not look like GLSL or WGSL");
}

static void assert_diagnostic(size_t index, uint32_t line, uint32_t column, const char *words)
{
    assert_true(index < built.module.diagnostics.count);
    const struct diagnostic *diagnostic = &built.module.diagnostics.items[index];
    assert_non_null(strstr(diagnostic->message, words));
    assert_int_equal(diagnostic->line, line);
    assert_int_equal(diagnostic->column, column);
}

TEST(a_diagnostic_has_its_line_and_its_column_in_characters)
{
    build_text("\xef\xbb\xbf#version 450\r\nvoid main() {\r\n  /* \xc3\xa9 */ int nn = n;\r\n}");
    assert_refused(STATUS_COMPILE_ERROR, "line 3, column 20: 'n' : undeclared identifier");
    assert_diagnostic(0, 3, 20, "undeclared");

    build_text(GLSL "void main() {\n\tint a = 1\n\tint b;\n}");
    assert_diagnostic(0, 4, 2, "syntax error");
    build_text(GLSL "#line 900\nint a = b;");
    assert_diagnostic(0, 900, 0, "undeclared");
    build_text(GLSL "void other() {}");
    assert_refused(STATUS_COMPILE_ERROR, "entry point");
}

TEST(no_file_can_be_included)
{
    build_text(GLSL "#include \"" __FILE__ "\"\nvoid main() {}");
    assert_refused(STATUS_COMPILE_ERROR, "cannot include files");
    assert_int_equal(built.module.diagnostics.items[0].line, 2);
}

static void assert_binding(const struct binding *binding, const char *name, uint32_t group,
                           uint32_t index, const char *access)
{
    assert_string_equal(binding->name, name);
    assert_int_equal(binding->group, group);
    assert_int_equal(binding->index, index);
    assert_int_equal(binding->reads, strchr(access, 'r') != NULL);
    assert_int_equal(binding->writes, strchr(access, 'w') != NULL);
}

TEST(access_is_what_the_code_does)
{
    built.target.user.max_storage_bindings = 8;
    const struct interface *kernel =
        build_text(GLSL "layout(set = 2, binding = 1) buffer Count { uint count; };\n"
                        "layout(binding = 7) buffer Out { float y[]; } result;\n"
                        "layout(binding = 3) buffer In { float x[]; };\n"
                        "layout(binding = 4) buffer Sized { float z[]; };\n"
                        "layout(binding = 5) buffer Words { uint words[]; };\n"
                        "layout(binding = 5) buffer Floats { float floats[]; };\n"
                        "layout(set = 1, binding = 0) uniform Unused { float u; };\n"
                        "void never() { x[0] = u; }\n"
                        "void put(float v) { result.y[z.length()] = v; atomicAdd(count, 1); }\n"
                        "void main() { put(x[0]); floats[0] = words[1]; }");
    assert_built();
    assert_int_equal(kernel->binding_count, 6);
    assert_binding(&kernel->bindings[0], "In", 0, 3, "r");
    assert_binding(&kernel->bindings[1], "Sized", 0, 4, "r");
    assert_int_equal(kernel->bindings[2].reads && kernel->bindings[2].writes, true);
    assert_binding(&kernel->bindings[3], "result", 0, 7, "w");
    assert_binding(&kernel->bindings[4], "Unused", 1, 0, "");
    assert_binding(&kernel->bindings[5], "Count", 2, 1, "rw");
    assert_int_equal(kernel->bindings[4].kind, BINDING_UNIFORM);
    assert_int_equal(kernel->bindings[5].kind, BINDING_STORAGE);
    assert_null(kernel->push);
}

static void assert_array(const struct data_type *type, uint32_t count, uint32_t stride)
{
    assert_int_equal(type->kind, DATA_ARRAY);
    assert_int_equal(type->count, count);
    assert_int_equal(type->stride, stride);
}

TEST(layouts_put_each_element_in_its_place)
{
    const struct interface *kernel = build_text(
        GLSL "struct Body { vec3 at; int id; vec2 v; };\n"
             "layout(binding = 0) buffer B { uint n; Body bodies[]; };\n"
             "layout(binding = 1) uniform U { float a[3]; layout(row_major) mat3x2 m; mat3 k; };\n"
             "layout(push_constant) uniform P { layout(offset = 8) float factor; uvec2 size; };\n"
             "layout(local_size_x = 8, local_size_y = 4) in;\n"
             "shared float one; shared vec3 tile[10]; shared float spare[100];\n"
             "void main() { one = factor; tile[n].x = one; }");
    assert_built();
    const struct data_type *storage = kernel->bindings[0].type;
    assert_int_equal(storage->size, 16);
    assert_array(storage->members[1].type, 0, 32);
    const struct data_member *id = &storage->members[1].type->element->members[1];
    assert_string_equal(id->name, "id");
    assert_int_equal(id->offset, 12);
    assert_int_equal(id->type->dtype, DTYPE_I32);

    const struct data_member *uniforms = kernel->bindings[1].type->members;
    assert_array(uniforms[0].type, 3, 16);
    assert_array(uniforms[1].type, 3, 4);
    assert_array(uniforms[1].type->element, 2, 16);
    assert_array(uniforms[2].type, 3, 16);
    assert_array(uniforms[2].type->element, 3, 4);
    assert_int_equal(kernel->bindings[1].type->size, 80 + 44);

    assert_int_equal(kernel->push->members[0].offset, 8);
    assert_int_equal(kernel->push->size, 24);
    assert_memory_equal(kernel->workgroup_size, ((uint32_t[]){8, 4, 1}), 12);
    assert_int_equal(kernel->shared_bytes, 16 + 160);
}

static const struct interface *specialise(const char *name, uint64_t bits)
{
    static const char text[] =
        GLSL OUT "layout(local_size_x_id = 0, local_size_y_id = 9) in;\n"
                 "layout(constant_id = 0) const uint WIDTH = 1;\n"
                 "layout(constant_id = 1) const int PAD = -3;\n"
                 "layout(constant_id = 2) const bool TWICE = false;\n"
                 "layout(constant_id = 3) const float SCALE = 1.5;\n"
                 "shared uint tile[(int(gl_WorkGroupSize.x) + 8 + PAD / 2) * (TWICE ? 2 : 1)];\n"
                 "void main() { y[0] = tile[WIDTH] + uint(SCALE); }";
    const struct constant_value value = {name, bits};
    return build_source((struct module_source){.bytes = text,
                                               .size = sizeof text - 1,
                                               .constants = &value,
                                               .constant_count = name != NULL,
                                               .goal = MODULE_TO_RUN});
}

static void assert_constant(const char *name, enum dtype dtype, uint64_t bits)
{
    const struct interface *kernel = &built.module.interface;
    size_t i = 0;
    while (i < kernel->constant_count && strcmp(kernel->constants[i].name, name) != 0)
        i++;
    assert_true(i < kernel->constant_count);
    assert_int_equal(kernel->constants[i].dtype, dtype);
    assert_int_equal(kernel->constants[i].bits, bits);
}

TEST(constants_size_workgroups_and_arrays)
{
    const struct interface *kernel = specialise(NULL, 0);
    assert_built();
    assert_int_equal(kernel->constant_count, 5);
    assert_constant("PAD", DTYPE_I32, 0xfffffffd);
    assert_constant("SCALE", DTYPE_F32, 0x3fc00000);
    assert_constant("9", DTYPE_U32, 1);
    assert_int_equal(kernel->shared_bytes, 4 * 8);

    kernel = specialise("WIDTH", 64);
    assert_constant("WIDTH", DTYPE_U32, 64);
    assert_int_equal(kernel->shared_bytes, 4 * 71);
    assert_int_equal(count_in_spirv("LocalSize 64 1 1"), 1);
    assert_int_equal(count_in_spirv("SpecId") + count_in_spirv("OpSpecConstantOp"), 0);
    assert_int_equal(specialise("9", 5)->workgroup_size[1], 5);
    assert_int_equal(specialise("TWICE", 1)->shared_bytes, 4 * 16);

    specialise("PAD", (uint32_t)-40);
    assert_refused(STATUS_INVALID_ARGUMENT, "an array has -11 elements");
    specialise("PAD", 20000);
    assert_refused(STATUS_UNSUPPORTED, "40036 bytes of shared memory, and this device has 32768");
    specialise("WIDTH", 0);
    assert_refused(STATUS_UNSUPPORTED, "the workgroup size is 0 x 1 x 1");
    specialise("width", 2);
    assert_refused(STATUS_INVALID_ARGUMENT, "no constant \"width\"; it has ");
}

TEST(what_is_not_allowed_is_named)
{
    static const char *const cases[][2] = {
        {"layout(local_size_x = 2048) in; void main() {}", "2048 x 1 x 1"},
        {"layout(local_size_x = 64, local_size_y = 32) in; void main() {}", "at most 1024"},
        {"shared vec4 a[1 << 30]; void main() { a[0].x = 1; }", "bytes of shared memory"},
        {"layout(push_constant) uniform P { float a[33]; }; void main() {}", "take 132 bytes"},
        {"layout(binding = 0) uniform U { vec4 a[1025]; }; void main() {}", "at most 16384"},
        {"layout(set = 4, binding = 0) buffer B { int a; }; void main() {}", "groups from 0 to 3"},
        {"layout(binding = 1000) buffer B { int a; }; void main() {}", "bindings from 0 to 999"},
        {"#define U(n, a) layout(binding = n) uniform a { int x; } a##_;\n"
         "U(0, A) U(1, B) U(2, C) void main() {}",
         "0 storage and 3 uniform bindings"},
        {"layout(binding = 0) buffer B { int a; } b[2]; void main() {}", "an array of bindings"},
        {OUT "void f() { uint a[9000]; a[y[0]] = 1; } void main() { f(); f(); }", "72000 bytes"},
        {"layout(binding = 0) uniform sampler2D s; void main() {}", "an image or a sampler"},
        {"layout(binding = 0, r32f) uniform image1D i; void main() {}", "an image or a sampler"},
        {OUT "void main() { y[0] = uint(double(y[1]) / 3); }", "needs shaderFloat64"},
        {ENABLE("EXT_shader_atomic_float") "shared float s; void main() { atomicAdd(s, 1.0); }",
         "needs shaderSharedFloat32AtomicAdd"},
        {ENABLE("KHR_shader_subgroup_vote") "void main() { subgroupAll(true); }",
         "needs subgroupVote"},
        {ENABLE("EXT_buffer_reference") "layout(buffer_reference) buffer R { int a; };\n"
                                        "layout(push_constant) uniform P { R r; };\n"
                                        "void main() { r.a = 1; }",
         "physical or variable pointers"},
        {ENABLE("ARB_shader_clock") OUT "void main() { y[0] = clock2x32ARB().x; }",
         "capability ShaderClockKHR,"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text source = {0};
        text_printf(&source, GLSL "%s", cases[i][0]);
        build_text(source.chars);
        text_free(&source);
        assert_refused(STATUS_UNSUPPORTED, cases[i][1]);
    }
}

TEST(indices_are_clamped_except_in_storage)
{
    build_text(GLSL OUT "layout(push_constant) uniform P { uint list[11]; };\n"
                        "layout(binding = 9) uniform U { uint table[3]; };\n"
                        "shared uint tile[12][13]; uint own[14];\n"
                        "void main() { uint i = y[y[0]]; uint local[15]; mat3x2 m;\n"
                        "  y[i] = list[i] + tile[i][i] + own[i] + local[i] + local[3] +\n"
                        "         uint(m[i][i]) + (uvec4(i) + 1)[i] + table[i]; }");
    assert_built();
    assert_int_equal(count_in_spirv("UMin"), 9);
    assert_int_equal(count_in_spirv("OpConstantNull"), 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(languages_are_told_by_content),
        cmocka_unit_test(a_diagnostic_has_its_line_and_its_column_in_characters),
        cmocka_unit_test(no_file_can_be_included),
        cmocka_unit_test(access_is_what_the_code_does),
        cmocka_unit_test(layouts_put_each_element_in_its_place),
        cmocka_unit_test(constants_size_workgroups_and_arrays),
        cmocka_unit_test(what_is_not_allowed_is_named),
        cmocka_unit_test(indices_are_clamped_except_in_storage),
    };
    return cmocka_run_group_tests(tests, built_set_up, built_tear_down);
}
