/* module_build with a real child and a real device. This program is its own child, and misbehaves
 * there as VK_TEST_FAULT says. The prefix makes the child inherit that variable. */
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <vulkan/vulkan.h>

#include "base/system/alloc.h"
#include "base/system/log.h"
#include "base/system/numeric.h"
#include "built.h"
#include "compiler/compiler.h"
#include "compiler/sandbox/sandbox.h"
#include "gpu/pipeline.h"
#include "shader/child.h"

/* A descriptor that the parent leaves open across exec. */
enum { STRAY_DESCRIPTOR = 77 };

#define WAITING "waiting"

/* This would never end if the test pipeline ran it. */
static const char endless[] = GLSL "layout(binding = 0) coherent buffer B { uint y[]; };\n"
                                   "void main() { while (y[0] != 12345) y[1]++; }";

static char folder[] = "/tmp/gpuserve-child-XXXXXX";
static struct gpu *gpu;
static struct shaders *shaders;
static struct module_limits limits;
static PFN_vkCmdDispatch dispatch;

static bool has_fault(const char *name)
{
    const char *fault = getenv("VK_TEST_FAULT");
    return fault && strcmp(fault, name) == 0;
}

/* These two stand in front of the loader's. */
void vkCmdDispatch(VkCommandBuffer commandBuffer, uint32_t groupCountX, uint32_t groupCountY,
                   uint32_t groupCountZ)
{
    if (has_fault("dispatch aborts"))
        abort();
    dispatch(commandBuffer, groupCountX, groupCountY, groupCountZ);
}

VkResult vkCreateComputePipelines(VkDevice device, VkPipelineCache pipelineCache,
                                  uint32_t createInfoCount,
                                  const VkComputePipelineCreateInfo *pCreateInfos,
                                  const VkAllocationCallbacks *pAllocator, VkPipeline *pPipelines)
{
    if (has_fault("driver aborts"))
        abort();
    const char *fault = getenv("VK_TEST_FAULT");
    if (fault && *fault == '/' && open(fault, O_RDONLY | O_CLOEXEC) >= 0)
        abort();
    if (has_fault("driver is orphaned")) {
        (void)prctl(PR_SET_NAME, WAITING);
        sleep(60);
    }
    dispatch = (PFN_vkCmdDispatch)vkGetDeviceProcAddr(device, "vkCmdDispatch");
    PFN_vkCreateComputePipelines create =
        (PFN_vkCreateComputePipelines)vkGetDeviceProcAddr(device, "vkCreateComputePipelines");
    return create(device, pipelineCache, createInfoCount, pCreateInfos, pAllocator, pPipelines);
}

static int be_child(char **argv)
{
    if (fcntl(STRAY_DESCRIPTOR, F_GETFD) >= 0 || getenv("CLOUD_SECRET"))
        abort();
    if (has_fault("talks nonsense"))
        return dprintf(CHILD_REPLY_DESCRIPTOR, "%100s", "") < 0;
    while (has_fault("never stops talking"))
        dprintf(CHILD_REPLY_DESCRIPTOR, "%1000000s", "");
    return compiler_main(argv);
}

static int set_up(void **state)
{
    (void)state;
    struct error err;
    log_set_level(LOG_DEBUG); /* Shows what the validation layers say in the child. */
    return dup2(STDERR_FILENO, STRAY_DESCRIPTOR) < 0 || setenv("CLOUD_SECRET", "x", 1) != 0 ||
           !mkdtemp(folder) || shaders_open(folder, &shaders, &err) != STATUS_OK ||
           gpu_open(NULL, &gpu, &err) != STATUS_OK;
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    (void)info;
    (void)type;
    (void)walk;
    return remove(path);
}

static int tear_down(void **state)
{
    (void)state;
    module_free(&built.module);
    gpu_close(gpu);
    shaders_close(shaders);
    return nftw(folder, remove_entry, 4, FTW_DEPTH);
}

static int reset(void **state)
{
    (void)state;
    limits = (struct module_limits){.caps = gpu_caps(gpu), .seconds = 120, .memory_bytes = 2 * GIB};
    return unsetenv("VK_TEST_FAULT");
}

static void build(const char *namespace, const char *text)
{
    module_free(&built.module);
    const struct module_source source = {
        .namespace = namespace, .bytes = text, .size = strlen(text)};
    built.status = module_build(shaders, &limits, &source, &built.module, &built.err);
}

static void build_with_fault(const char *fault)
{
    setenv("VK_TEST_FAULT", fault, 1);
    build("faulty", endless);
}

TEST(a_module_comes_back_and_makes_a_pipeline)
{
    build("a", endless);
    assert_built();
    const struct module *module = &built.module;
    assert_false(module->from_disk);
    assert_int_equal(module->language, LANGUAGE_GLSL);
    assert_string_equal(module->interface.bindings[0].type->members[0].name, "y");
    assert_true(module->driver_cache.size >= sizeof(VkPipelineCacheHeaderVersionOne));

    const struct pipeline_params params = {.name = "endless",
                                           .spirv = module->spirv.bytes,
                                           .spirv_bytes = module->spirv.size,
                                           .interface = &module->interface,
                                           .cache = module->driver_cache};
    struct pipeline *pipeline = NULL;
    assert_int_equal(pipeline_create(gpu, &params, &pipeline, &built.err), STATUS_OK);
    pipeline_destroy(gpu, pipeline);
}

static int cut_short(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    (void)walk;
    return type == FTW_F ? truncate(path, info->st_size - 1) : 0;
}

/* With this fault, only a build that needs no child can succeed. */
TEST(the_disk_serves_only_the_same_namespace_device_and_driver)
{
    build("a", endless);
    setenv("VK_TEST_FAULT", "talks nonsense", 1);
    build("a", endless);
    assert_built();
    assert_true(built.module.from_disk);
    assert_true(built.module.interface.bindings[0].writes);

    build("b", endless);
    assert_refused(STATUS_INTERNAL, "not sound");
    struct caps others[] = {*limits.caps, *limits.caps};
    others[0].driver[0] ^= 1;
    others[1].identity[0] ^= 1;
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        limits.caps = &others[i];
        build("a", endless);
        assert_refused(STATUS_INTERNAL, "not sound");
    }

    limits.caps = gpu_caps(gpu);
    assert_int_equal(nftw(folder, cut_short, 4, 0), 0);
    build("a", endless);
    assert_refused(STATUS_INTERNAL, "not sound");
}

TEST(diagnostics_come_back)
{
    build("a", GLSL "void main() { x = 1; }");
    assert_refused(STATUS_COMPILE_ERROR, "undeclared");
    assert_int_equal(built.module.diagnostics.items[0].line, 2);
    assert_int_equal(built.module.diagnostics.items[0].column, 15);
}

TEST(a_crash_in_the_driver_fails_one_build)
{
    build_with_fault("driver aborts");
    assert_refused(STATUS_COMPILE_ERROR, "crashed on this kernel (Aborted)");
    assert_int_equal(built.module.diagnostics.count, 1);
    if (limits.caps->type == DEVICE_CPU) {
        build_with_fault("dispatch aborts");
        assert_refused(STATUS_COMPILE_ERROR, "crashed");
    }
}

/* A fault that is a path has the driver abort if it can read that. */
TEST(the_driver_cannot_read_a_secret_among_its_own_files)
{
    if (landlock_version() == 0)
        skip();
    build_with_fault("/proc/self/status");
    assert_refused(STATUS_COMPILE_ERROR, "crashed");

    char secret[sizeof folder + sizeof "/secret"];
    snprintf(secret, sizeof secret, "%s/secret", folder);
    assert_int_equal(close(creat(secret, S_IRWXU)), 0);
    shaders_add_secret(shaders, secret);
    setenv("VK_ADD_LAYER_PATH", folder, 1);
    setenv("VK_TEST_FAULT", secret, 1);
    build("secretive", endless);
    unsetenv("VK_ADD_LAYER_PATH");
    assert_built();
}

TEST(a_reply_has_a_limit)
{
    build_with_fault("never stops talking");
    assert_refused(STATUS_COMPILE_ERROR, "more than 64");
}

static void build_doubling_macros(void)
{
    struct text source = {0};
    text_append(&source, GLSL "#define M0 x++;\n");
    for (int i = 1; i <= 40; i++)
        text_printf(&source, "#define M%d M%d M%d\n", i, i - 1, i - 1);
    text_append(&source, "void main() { int x; M40 }");
    build("a", alloc_checked_text(&source));
    text_free(&source);
}

TEST(runaway_macros_meet_a_limit_and_leave_no_process)
{
    limits.seconds = 1;
    build_doubling_macros();
    assert_refused(STATUS_COMPILE_ERROR, "still compiling after 1 s");
    build("a", GLSL "#define F(a) a\n#define G F(G\nvoid main() { G; F(G }");
    assert_int_equal(built.status, STATUS_COMPILE_ERROR);

    limits.seconds = 120;
    limits.memory_bytes = 64 * MIB;
    build_doubling_macros();
    assert_refused(STATUS_COMPILE_ERROR, "took more than 64");

    atomic_bool abandoned = true;
    limits.abandoned = &abandoned;
    build_doubling_macros();
    assert_refused(STATUS_UNAVAILABLE, "abandoned");
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
}

static bool read_line(const char *path, char *line, int size)
{
    FILE *file = fopen(path, "re");
    bool found = file && fgets(line, size, file);
    if (file)
        fclose(file);
    return found;
}

static bool has_waiting_child(pid_t parent)
{
    char path[64], line[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/children", parent, parent);
    if (!read_line(path, line, sizeof line))
        return false;
    snprintf(path, sizeof path, "/proc/%ld/comm", strtol(line, NULL, 10));
    return read_line(path, line, sizeof line) && strcmp(line, WAITING "\n") == 0;
}

TEST(the_child_dies_with_its_parent)
{
    assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
    pid_t parent = fork();
    if (parent == 0) {
        setenv("XDG_RUNTIME_DIR", folder, 1); /* Nobody else will remove the scratch folder. */
        build_with_fault("driver is orphaned");
        _exit(0);
    }
    while (!has_waiting_child(parent)) {
        assert_int_equal(waitpid(parent, NULL, WNOHANG), 0);
        usleep(10000);
    }
    kill(parent, SIGKILL);
    for (int processes = 2; processes > 0; processes--) {
        int ending = 0;
        assert_true(wait(&ending) > 0);
        assert_true(WIFSIGNALED(ending) && WTERMSIG(ending) == SIGKILL);
    }
}

int main(int argc, char **argv)
{
    if (compiler_is_child(argc, argv))
        return be_child(argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_module_comes_back_and_makes_a_pipeline, reset),
        cmocka_unit_test_setup(the_disk_serves_only_the_same_namespace_device_and_driver, reset),
        cmocka_unit_test_setup(diagnostics_come_back, reset),
        cmocka_unit_test_setup(a_crash_in_the_driver_fails_one_build, reset),
        cmocka_unit_test_setup(the_driver_cannot_read_a_secret_among_its_own_files, reset),
        cmocka_unit_test_setup(a_reply_has_a_limit, reset),
        cmocka_unit_test_setup(runaway_macros_meet_a_limit_and_leave_no_process, reset),
        cmocka_unit_test_setup(the_child_dies_with_its_parent, reset),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
