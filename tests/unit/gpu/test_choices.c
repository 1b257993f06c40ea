/* What is asked of a driver: which queue, full subgroups or not, and which float controls. */
#include <stdlib.h>

#include "gpu/float_controls.h"
#include "gpu/queue_families.h"
#include "gpu/spirv_words.h"
#include "gpu/subgroups.h"
#include "proto/base/attributes.h"
#include "unit.h"

#define HEADER SpvMagicNumber, 0x10500, 0, 9, 0
#define CAPABILITY(name) 2 << 16 | SpvOpCapability, name
#define ENTRY_POINT 5 << 16 | SpvOpEntryPoint, SpvExecutionModelGLCompute, 4, 0x6e69616d, 0
#define MODE(name, width) 4 << 16 | SpvOpExecutionMode, 4, SpvExecutionMode##name, width
#define LOCAL_SIZE 6 << 16 | SpvOpExecutionMode, 4, SpvExecutionModeLocalSize, 64, 1, 1

enum { ALL_WIDTHS = FLOAT_16 | FLOAT_32 | FLOAT_64 };

static const struct queue_family universal = {
    .graphics = true, .compute = true, .timestamps = true};
static const struct queue_family compute = {.compute = true, .timestamps = true};
static const struct queue_family untimed = {.compute = true};
static const struct queue_family copies = {.copies_only = true};
static const struct queue_family video = {0};

#define CHECK_CHOICE(compute_index, transfer_index, ...)                                           \
    do {                                                                                           \
        const struct queue_family families[] = {__VA_ARGS__};                                      \
        struct queue_choice choice = queue_families_choose(families, COUNT_OF(families));          \
        assert_int_equal(choice.compute, compute_index);                                           \
        assert_int_equal(choice.transfer, transfer_index);                                         \
    } while (0)

TEST(a_family_without_graphics_is_preferred)
{
    CHECK_CHOICE(1, -1, universal, compute, video);
    CHECK_CHOICE(2, 1, universal, copies, compute, compute, copies);
    CHECK_CHOICE(0, -1, universal);
    CHECK_CHOICE(0, -1, universal, untimed);
    CHECK_CHOICE(1, -1, video, untimed);
    CHECK_CHOICE(-1, 0, copies, video);
}

static bool asks_for_full(const struct caps *caps, uint32_t width, uint32_t capability)
{
    const uint32_t spirv[] = {HEADER, CAPABILITY(SpvCapabilityShader), CAPABILITY(capability),
                              ENTRY_POINT, LOCAL_SIZE};
    return subgroups_must_be_full(caps, width, spirv, COUNT_OF(spirv));
}

TEST(only_kernels_that_use_subgroups_ask_for_full_ones)
{
    struct caps caps = {.subgroup_size = 32};
    assert_false(asks_for_full(&caps, 64, SpvCapabilityInt64));
    assert_true(asks_for_full(&caps, 64, SpvCapabilityGroupNonUniform));
    assert_true(asks_for_full(&caps, 64, SpvCapabilityGroupNonUniformQuad));
    assert_true(asks_for_full(&caps, 64, 6022)); /* CooperativeMatrixKHR */
    assert_false(asks_for_full(&caps, 48, SpvCapabilityGroupNonUniform));
    caps.why_off[FEATURE_SUBGROUPS] = "off";
    assert_false(asks_for_full(&caps, 64, SpvCapabilityGroupNonUniform));
}

TEST(widths_that_are_tied_preserve_subnormals_together_or_not_at_all)
{
    assert_int_equal(float_controls_subnormals(FLOAT_16, true, true), FLOAT_16);
    assert_int_equal(float_controls_subnormals(FLOAT_32 | FLOAT_64, true, false), FLOAT_32);
    assert_int_equal(float_controls_subnormals(FLOAT_16 | FLOAT_64, true, false),
                     FLOAT_16 | FLOAT_64);
    assert_int_equal(float_controls_subnormals(FLOAT_16 | FLOAT_64, false, false), 0);
    assert_int_equal(float_controls_subnormals(ALL_WIDTHS, false, false), ALL_WIDTHS);
}

static void check_declared(struct float_controls controls, const uint32_t *expected, size_t bytes)
{
    const uint32_t compiled[] = {HEADER,
                                 CAPABILITY(SpvCapabilityShader),
                                 CAPABILITY(SpvCapabilitySignedZeroInfNanPreserve),
                                 ENTRY_POINT,
                                 LOCAL_SIZE,
                                 MODE(SignedZeroInfNanPreserve, 32)};
    struct blob declared = float_controls_declare(compiled, COUNT_OF(compiled), controls);
    assert_int_equal(declared.size, bytes);
    assert_memory_equal(declared.bytes, expected, bytes);
    free(declared.bytes);
}

TEST(a_module_declares_just_the_controls_that_the_device_has)
{
    const uint32_t none[] = {HEADER, CAPABILITY(SpvCapabilityShader), ENTRY_POINT, LOCAL_SIZE};
    check_declared((struct float_controls){0}, none, sizeof none);

    const uint32_t some[] = {HEADER,
                             CAPABILITY(SpvCapabilitySignedZeroInfNanPreserve),
                             CAPABILITY(SpvCapabilityDenormPreserve),
                             CAPABILITY(SpvCapabilityShader),
                             ENTRY_POINT,
                             MODE(SignedZeroInfNanPreserve, 16),
                             MODE(SignedZeroInfNanPreserve, 32),
                             MODE(SignedZeroInfNanPreserve, 64),
                             MODE(DenormPreserve, 16),
                             LOCAL_SIZE};
    check_declared((struct float_controls){ALL_WIDTHS, FLOAT_16, 0}, some, sizeof some);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_family_without_graphics_is_preferred),
        cmocka_unit_test(only_kernels_that_use_subgroups_ask_for_full_ones),
        cmocka_unit_test(widths_that_are_tied_preserve_subnormals_together_or_not_at_all),
        cmocka_unit_test(a_module_declares_just_the_controls_that_the_device_has),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
