/* Builds kernels in the test's own process, for a made-up device. */
#include "built.h"

/* Debian 12's header defines this, so only one file of a C program may see it by that name. */
#define kDefaultMaxIdBound unused_id_bound

#include <shaderc/shaderc.h>
#include <spirv-tools/libspirv.h>
#include <string.h>

static const struct target plain_device = {
    .identity = "",
    .user = {.abilities = 1 << ABILITY_F16 | 1 << ABILITY_SUBGROUP_ARITHMETIC,
             .vulkan_minor = 2,
             .max_workgroup_size = {1024, 1024, 64},
             .max_workgroup_threads = 1024,
             .max_groups = 4,
             .max_storage_bindings = 4,
             .max_uniform_bindings = 2,
             .max_storage_bytes = 1 << 27,
             .max_uniform_bytes = 16384},
    .shared_bytes = 32768,
    .push_bytes = 128,
};

struct built built;
static spv_context context;
static spv_binary binary;

/* While one compiler lives, the others share its tables, which take long to make. */
int built_set_up(void **state)
{
    *state = shaderc_compiler_initialize();
    context = spvContextCreate(SPV_ENV_VULKAN_1_1);
    built.target = plain_device;
    return 0;
}

int built_tear_down(void **state)
{
    module_free(&built.module);
    spvBinaryDestroy(binary);
    spvContextDestroy(context);
    shaderc_compiler_release(*state);
    return 0;
}

const struct interface *build_source(struct module_source source)
{
    module_free(&built.module);
    built.err = (struct error){0};
    built.status = build_module(&built.target, &source, &built.module, &built.err);
    built.target = plain_device;
    return &built.module.interface;
}

const struct interface *build_text(const char *text)
{
    return build_source((struct module_source){.bytes = text, .size = strlen(text)});
}

struct module_source assembled(const char *assembly)
{
    spvBinaryDestroy(binary);
    binary = NULL;
    spv_diagnostic fault = NULL;
    spvTextToBinary(context, assembly, strlen(assembly), &binary, &fault);
    assert_string_equal(fault ? fault->error : "", "");
    return (struct module_source){.bytes = binary->code,
                                  .size = binary->wordCount * sizeof *binary->code};
}

size_t count_in_spirv(const char *needle)
{
    struct blob spirv = built.module.spirv;
    spv_text text = NULL;
    spv_context reader = spvContextCreate(SPV_ENV_VULKAN_1_3);
    assert_int_equal(spvBinaryToText(reader, spirv.bytes, spirv.size / sizeof(uint32_t),
                                     SPV_BINARY_TO_TEXT_OPTION_FRIENDLY_NAMES, &text, NULL),
                     SPV_SUCCESS);
    size_t count = 0;
    for (const char *at = text->str; (at = strstr(at, needle)); at++)
        count++;
    spvTextDestroy(text);
    spvContextDestroy(reader);
    return count;
}
