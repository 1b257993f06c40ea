/* Translates WGSL for a test, and compiles what comes out. */
#include "support.h"

#include <glob.h>
#include <shaderc/shaderc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct outcome translate(struct wgsl_params params)
{
    /* With nothing after the source, a sanitizer sees any read past its end. */
    params.size = params.size > 0 ? params.size : strlen(params.source);
    char *exact = malloc(params.size + (params.size == 0));
    assert_non_null(exact);
    params.source = memcpy(exact, params.source, params.size);

    struct outcome outcome = {0};
    outcome.status = wgsl_translate(&params, &outcome.arena, &outcome.wgsl, &outcome.err);
    free(exact);
    return outcome;
}

struct outcome translate_well(struct wgsl_params params)
{
    struct outcome outcome = translate(params);
    if (outcome.status != STATUS_OK)
        fail_msg("%s, in:\n%.300s", outcome.err.detail, params.source);
    assemble(&outcome.arena, outcome.wgsl.glsl);
    return outcome;
}

const char *assemble(struct arena *arena, const char *glsl)
{
    static shaderc_compiler_t compiler; /* Kept, since the first use of one is slow. */
    compiler = compiler ? compiler : shaderc_compiler_initialize();
    shaderc_compile_options_t options = shaderc_compile_options_initialize();
    shaderc_compile_options_set_target_env(options, shaderc_target_env_vulkan,
                                           shaderc_env_version_vulkan_1_2);
    shaderc_compilation_result_t result = shaderc_compile_into_spv_assembly(
        compiler, glsl, strlen(glsl), shaderc_compute_shader, "glsl", "main", options);
    if (shaderc_result_get_compilation_status(result) != shaderc_compilation_status_success) {
        fputs(glsl, stderr);
        fail_msg("%s", shaderc_result_get_error_message(result));
    }
    size_t size = shaderc_result_get_length(result);
    const char *text =
        memcpy(arena_alloc(arena, size + 1, 1), shaderc_result_get_bytes(result), size);
    shaderc_result_release(result);
    shaderc_compile_options_release(options);
    return text;
}

static const char *read_file(struct arena *arena, const char *path)
{
    enum { ROOM = 16 * 1024 };
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    char *text = arena_alloc(arena, ROOM, 1);
    assert_in_range(fread(text, 1, ROOM, file), 1, ROOM - 1);
    fclose(file);
    return text;
}

const char **read_programs(struct arena *arena)
{
    glob_t found;
    assert_int_equal(glob(WGSL_PROGRAMS "/*.wgsl", 0, NULL, &found), 0);
    const char **texts = ARENA_NEW(arena, const char *, found.gl_pathc + 1);
    for (size_t i = 0; i < found.gl_pathc; i++)
        texts[i] = read_file(arena, found.gl_pathv[i]);
    globfree(&found);
    return texts;
}

const char *read_program(struct arena *arena, const char *name)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s.wgsl", WGSL_PROGRAMS, name);
    return read_file(arena, path);
}
