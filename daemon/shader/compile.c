/* Compiles an embedded kernel file, with its prelude, to SPIR-V. */
#include "shader/compile.h"

#include <assert.h>
#include <shaderc/shaderc.h>
#include <stdlib.h>
#include <string.h>

#include "base/system/alloc.h"
#include "base/system/log.h"
#include "kernels/files.h"
#include "shader/optimise.h"

/* Names the options that builtin_compile sets, so change the two together. */
const char compiler_identity[] = "shaderc " SHADERC_VERSION ", Vulkan 1.2";

static shaderc_include_result *include(void *context, const char *name, int type,
                                       const char *includer, size_t depth)
{
    (void)type, (void)includer, (void)depth;
    /* To shaderc, an empty name means failure and the text is the reason. */
    static const char reason[] = "no such file in kernels/";
    static const struct embedded_file missing = {"", reason, sizeof reason - 1};

    const struct embedded_file *prelude = context;
    const struct embedded_file *file =
        strcmp(name, prelude->name) == 0 ? prelude : embedded_find(&kernel_files, name);
    if (!file)
        file = &missing;

    shaderc_include_result *result = NEW(shaderc_include_result);
    *result = (shaderc_include_result){.source_name = file->name,
                                       .source_name_length = strlen(file->name),
                                       .content = file->text,
                                       .content_length = file->length};
    return result;
}

static void release_include(void *context, shaderc_include_result *result)
{
    (void)context;
    free(result);
}

static enum status take_result(shaderc_compilation_result_t result, const char *file,
                               const char *prelude, struct blob *spirv, struct error *err)
{
    if (shaderc_result_get_compilation_status(result) != shaderc_compilation_status_success) {
        log_write(LOG_DEBUG, "the prelude of %s: %s", file, prelude);
        return error_set(err, STATUS_INTERNAL,
                         "the built-in kernel %s did not compile, which is a bug in gpuserve: %s",
                         file, shaderc_result_get_error_message(result));
    }
    return spirv_optimise(file, shaderc_result_get_bytes(result), shaderc_result_get_length(result),
                          spirv, err);
}

enum status builtin_compile(struct shaderc_compiler *compiler, const char *file,
                            const char *prelude, struct blob *spirv, struct error *err)
{
    const struct embedded_file *source = embedded_find(&kernel_files, file);
    assert(source);
    struct embedded_file prelude_file = {"prelude.glsl", prelude, strlen(prelude)};

    shaderc_compilation_result_t result = NULL;
    shaderc_compile_options_t options = shaderc_compile_options_initialize();
    if (options) {
        shaderc_compile_options_set_target_env(options, shaderc_target_env_vulkan,
                                               shaderc_env_version_vulkan_1_2);
        shaderc_compile_options_set_include_callbacks(options, include, release_include,
                                                      &prelude_file);
        result = shaderc_compile_into_spv(compiler, source->text, source->length,
                                          shaderc_compute_shader, file, "main", options);
        shaderc_compile_options_release(options);
    }
    if (!result)
        return error_set(err, STATUS_OUT_OF_MEMORY, "the host has no memory to compile %s", file);

    enum status status = take_result(result, file, prelude, spirv, err);
    shaderc_result_release(result);
    return status;
}
