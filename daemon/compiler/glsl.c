/* Compiles with no optimiser and no includes, and turns the compiler's log into diagnostics. */
#include "compiler/glsl.h"

#include <ctype.h>
#include <shaderc/shaderc.h>
#include <stdlib.h>
#include <string.h>

#include "base/system/numeric.h"
#include "proto/base/utf8.h"

enum { MAX_DIAGNOSTICS = 50 };
/* This exceeds every device's limit, so that the error is ours and names the real limit. */
enum { ANY_WORKGROUP_SIZE = 1 << 30 };

static shaderc_include_result *refuse_include(void *context, const char *name, int type,
                                              const char *includer, size_t depth)
{
    (void)name, (void)type, (void)includer, (void)depth;
    return context;
}

static void release_include(void *context, shaderc_include_result *result)
{
    (void)context, (void)result;
}

/* NULL if there is no memory. */
static shaderc_compilation_result_t run_shaderc(const char *source, size_t size)
{
    /* To shaderc, an empty name means failure and the content is the reason. */
    static const char reason[] = "a kernel cannot include files; paste their text in";
    shaderc_include_result refusal = {
        .source_name = "", .content = reason, .content_length = sizeof reason - 1};

    shaderc_compilation_result_t result = NULL;
    shaderc_compiler_t compiler = shaderc_compiler_initialize();
    shaderc_compile_options_t options = shaderc_compile_options_initialize();
    if (compiler && options) {
        shaderc_compile_options_set_target_env(options, shaderc_target_env_vulkan,
                                               shaderc_env_version_vulkan_1_2);
        shaderc_compile_options_set_include_callbacks(options, refuse_include, release_include,
                                                      &refusal);
        shaderc_compile_options_set_suppress_warnings(options);
        for (shaderc_limit limit = shaderc_limit_max_compute_work_group_size_x;
             limit <= shaderc_limit_max_compute_work_group_size_z; limit++)
            shaderc_compile_options_set_limit(options, limit, ANY_WORKGROUP_SIZE);
        result = shaderc_compile_into_spv(compiler, source, size, shaderc_compute_shader, "kernel",
                                          "main", options);
    }
    shaderc_compile_options_release(options);
    if (compiler)
        shaderc_compiler_release(compiler);
    return result;
}

static bool is_word_char(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

/* Finds in the line the token that a message quotes at its start, as a whole word. */
static const char *find_token(const char *line, const char *message)
{
    const char *quote = *message == '\'' ? strchr(message + 1, '\'') : NULL;
    size_t length = quote ? (size_t)(quote - message - 1) : 0;
    for (const char *at = line; length > 0 && *at && *at != '\n'; at++)
        if (strncmp(at, message + 1, length) == 0 &&
            !(is_word_char(*at) &&
              ((at > line && is_word_char(at[-1])) || is_word_char(at[length]))))
            return at;
    return NULL;
}

/* shaderc gives no column, so we use that of the quoted token, or else of the line's first
 * token. */
static uint32_t find_column(const char *source, uint32_t number, const char *message)
{
    const char *line = number > 0 ? source : NULL;
    while (line && --number > 0)
        if ((line = strchr(line, '\n')))
            line++;
    if (!line)
        return 0;
    const char *token = find_token(line, message);
    if (!token)
        token = line + strspn(line, " \t");
    uint32_t column = 1;
    for (const char *at = line; at < token; at += max_u64(utf8_char_size(at), 1))
        column++;
    return column;
}

/* An error reads "FILE:LINE: error: MESSAGE", or has no line. */
static void add_diagnostic(struct module *module, const char *source, char *entry)
{
    char *mark = strstr(entry, ": error: ");
    if (!mark || module->diagnostics.count == MAX_DIAGNOSTICS)
        return;
    *mark = '\0';
    const char *colon = strrchr(entry, ':');
    const char *message = mark + strlen(": error: ");
    if (strncmp(message, "'' :", strlen("'' :")) == 0)
        message += strlen("'' :");
    message += strspn(message, " ");
    if (strncmp(message, "compilation terminated", strlen("compilation terminated")) == 0)
        return;

    uint32_t line = colon ? (uint32_t)strtoul(colon + 1, NULL, 10) : 0;
    *ARRAY_PUSH(&module->arena, &module->diagnostics) =
        (struct diagnostic){line, find_column(source, line, message), message};
}

static enum status explain_failure(struct module *module, const char *source, const char *log,
                                   struct error *err)
{
    for (char *rest = arena_string(&module->arena, log); rest;)
        add_diagnostic(module, source, strsep(&rest, "\n"));
    if (module->diagnostics.count == 0)
        return error_set(err, STATUS_COMPILE_ERROR, "%s", log);
    const struct diagnostic *first = &module->diagnostics.items[0];
    if (first->line == 0)
        return error_set(err, STATUS_COMPILE_ERROR, "%s", first->message);
    return error_set(err, STATUS_COMPILE_ERROR, "line %u, column %u: %s", first->line,
                     first->column, first->message);
}

enum status glsl_compile(const char *source, size_t size, struct module *module, struct blob *spirv,
                         struct error *err)
{
    char *text = memcpy(arena_alloc(&module->arena, size + 1, 1), source, size);
    shaderc_compilation_result_t result = run_shaderc(text, size);
    if (!result)
        return error_set(err, STATUS_OUT_OF_MEMORY, "the host has no memory to start shaderc");

    enum status status = STATUS_OK;
    if (shaderc_result_get_compilation_status(result) == shaderc_compilation_status_success) {
        spirv->size = shaderc_result_get_length(result);
        spirv->bytes = arena_copy(&module->arena, shaderc_result_get_bytes(result), spirv->size);
    } else {
        status = explain_failure(module, text, shaderc_result_get_error_message(result), err);
    }
    shaderc_result_release(result);
    return status;
}
