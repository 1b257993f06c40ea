/* Valid WGSL becomes GLSL that compiles. */
#include <ctype.h>
#include <string.h>

#include "proto/text/text.h"
#include "support.h"
#include "wgsl/builtins/builtin.h"

TEST(each_program_compiles)
{
    struct arena arena = {0};
    for (const char **source = read_programs(&arena); *source; source++) {
        struct outcome outcome = translate_well((struct wgsl_params){.source = *source});
        assert_false(outcome.wgsl.incomplete);
        arena_free(&outcome.arena);
    }
    arena_free(&arena);
}

TEST(no_word_of_the_users_reaches_the_glsl)
{
    struct outcome outcome = translate_well((struct wgsl_params){
        .source =
            "struct zebra1 { zebra2: f32 } alias zebra3 = zebra1; // zebra\n"
            "override zebra4 = 1; const zebra5 = array(1, 2);"
            "@group(0) @binding(0) var<storage, read_write> zebra6: zebra3;"
            "fn zebra7(zebra8: i32) { let zebra9 = zebra5[zebra8]; zebra6.zebra2 = f32(zebra9); }"
            "@compute @workgroup_size(1) fn zebra() { zebra7(zebra4); }"});
    assert_null(strstr(outcome.wgsl.glsl, "zebra"));
    arena_free(&outcome.arena);
}

TEST(a_plain_shader_asks_nothing_more_of_the_device)
{
    struct outcome outcome = translate_well(
        (struct wgsl_params){.source = "var<workgroup> a: atomic<u32>;" MAIN
                                       "{ atomicStore(&a, atomicLoad(&a)); storageBarrier(); }"});
    const char *spirv = assemble(&outcome.arena, outcome.wgsl.glsl);
    const char *first = strstr(spirv, "OpCapability");
    assert_ptr_equal(first, strstr(spirv, "OpCapability Shader\n"));
    assert_null(strstr(first + 1, "OpCapability"));
    arena_free(&outcome.arena);
}

static const char *const scalar_names[SCALAR_END] = {
    [SCALAR_I32] = "i32", [SCALAR_U32] = "u32",   [SCALAR_F32] = "f32",
    [SCALAR_F16] = "f16", [SCALAR_BOOL] = "bool",
};

/* An argument that is not constant, for a word of a row's parameters. `size` is what n means. */
static void write_argument(struct text *text, const char *word, const char *scalar, char size)
{
    for (enum scalar other = SCALAR_NONE; other < SCALAR_END; other++)
        if (scalar_names[other] && *word == (other == SCALAR_F16 ? 'h' : *scalar_names[other]))
            scalar = scalar_names[other];
    char shape[3] = {0};
    for (size_t i = 0; isalnum((unsigned char)word[i + 1]); i++)
        shape[i] = (char)(word[i + 1] == 'n' ? size : isdigit(word[i + 1]) ? word[i + 1] : '3');

    if (strchr("ALP", *word))
        text_printf(text, "&%s", *word == 'A' ? scalar : *word == 'L' ? "open" : "plain");
    else if (shape[1])
        text_printf(text, "(mat3x3<%s>() * %s(x))", scalar, scalar);
    else if (shape[0] > '1')
        text_printf(text, "vec%c(%s(x))", shape[0], scalar);
    else
        text_printf(text, "%s(x)", scalar);
    if (*word == 'A')
        text_append(text, "_atom");
}

static void write_call(struct text *text, const struct builtin *row, const char *scalar, char size)
{
    static const char cast[] = "bitcast to ";
    bool is_operator = !isalpha((unsigned char)*row->name);
    const char *second = strchr(row->parameters, ' ');
    text_append(text, *row->result ? "{ let r = " : "{ ");
    if (strchr(row->name, ' ')) {
        const char *to = strrchr(row->name, ' ') + 1;
        char rows = (char)(row->result[1] == 'n' ? size : row->result[1]);
        text_append(text, strncmp(row->name, cast, strlen(cast)) == 0 ? "bitcast<" : "");
        if (rows > '1')
            text_printf(text, rows == 'c' ? "mat3x%c<%s>" : "vec%c<%s>", rows == 'c' ? '3' : rows,
                        to);
        else
            text_append(text, to);
        text_append(text, strncmp(row->name, cast, strlen(cast)) == 0 ? ">" : "");
    } else if (!is_operator || !second) {
        text_append(text, row->name);
    }
    text_append(text, "(");
    for (const char *word = row->parameters; *word; word += strcspn(word, " ")) {
        if (*word == ' ')
            text_printf(text, " %s ", is_operator ? row->name : ",");
        word += *word == ' ';
        if (row->constant && word > row->parameters)
            text_printf(text, "1%c", *word);
        else
            write_argument(text, word, scalar, size);
    }
    text_append(text, "); }\n");
}

TEST(each_overload_of_each_builtin_compiles)
{
    struct context cx = {0};
    wgsl_declare_builtins(&cx);
    struct text text = {0};
    text_append(&text, "enable f16; @group(0) @binding(0) var<storage> open: array<f32>;"
                       "var<workgroup> i32_atom: atomic<i32>; var<workgroup> u32_atom: atomic<u32>;"
                       "var<workgroup> plain: array<f32, 2>; var<private> x: f32;" MAIN "{\n");
    size_t cursor = 0;
    for (const struct symbol *name; (name = table_next(&cx.names, &cursor));) {
        for (const struct builtin *row = name->builtin; strcmp(row->name, name->text) == 0; row++) {
            for (enum scalar scalar = SCALAR_NONE; scalar < SCALAR_END; scalar++) {
                const char *sizes = strchr(row->parameters, 'n') ? "13" : "1";
                for (; *sizes && scalar_names[scalar] && row->scalars >> scalar & 1; sizes++)
                    write_call(&text, row, scalar_names[scalar], *sizes);
            }
        }
    }
    text_append(&text, "}");
    assert_non_null(strstr(text.chars, "let r = fma(vec3(f16(x)) , vec3(f16(x)) , vec3(f16(x)));"));

    struct outcome outcome = translate_well((struct wgsl_params){.source = text.chars});
    arena_free(&outcome.arena);
    text_free(&text);
    wgsl_context_free(&cx);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_program_compiles),
        cmocka_unit_test(no_word_of_the_users_reaches_the_glsl),
        cmocka_unit_test(a_plain_shader_asks_nothing_more_of_the_device),
        cmocka_unit_test(each_overload_of_each_builtin_compiles),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
