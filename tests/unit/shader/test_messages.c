/* The compiler's reply: what was written is read back, and nothing invalid is accepted. */
#include <string.h>

#include "base/system/alloc.h"
#include "shader/messages.h"
#include "unit.h"

static const struct target target = {
    .user = {.max_workgroup_size = {64, 64, 64},
             .max_workgroup_threads = 64,
             .max_groups = 4,
             .max_storage_bindings = 4,
             .max_uniform_bindings = 4,
             .max_storage_bytes = 1024,
             .max_uniform_bytes = 1024},
    .push_bytes = 128,
};

/* A valid module, for a test to corrupt. */
static struct sample {
    struct data_type scalar, array, block;
    struct data_member member;
    struct binding bindings[2];
    struct spec_constant constant;
    uint32_t spirv[2];
    struct module module;
} sample;

static struct module received;
static struct error err;

static int reset(void **state)
{
    (void)state;
    module_free(&received);
    sample = (struct sample){
        .scalar = {.kind = DATA_SCALAR, .size = 4, .dtype = DTYPE_F32},
        .array =
            {.kind = DATA_ARRAY, .size = 20, .element = &sample.scalar, .stride = 8, .count = 3},
        .block = {.kind = DATA_STRUCT, .size = 24, .members = &sample.member, .count = 1},
        .member = {"a\xff", 4, &sample.array},
        .bindings = {{"x", 0, 5, BINDING_UNIFORM, true, false, &sample.block},
                     {"y", 1, 0, BINDING_STORAGE, false, true, &sample.array}},
        .constant = {"N", true, 7, DTYPE_I64, true, UINT64_MAX},
        .spirv = {1, 2},
        .module = {.language = LANGUAGE_WGSL,
                   .interface = {.entry = "go",
                                 .workgroup_size = {8, 4, 2},
                                 .bindings = sample.bindings,
                                 .binding_count = 2,
                                 .push = &sample.block,
                                 .constants = &sample.constant,
                                 .constant_count = 1},
                   .spirv = {sample.spirv, sizeof sample.spirv}},
    };
    return 0;
}

static struct text written(const struct module *module)
{
    struct text reply = {0};
    message_write_reply(&reply, STATUS_OK, NULL, module);
    (void)alloc_checked_text(&reply);
    return reply;
}

static enum status receive(char *bytes, size_t size)
{
    module_free(&received);
    return message_read_reply((struct blob){bytes, size}, &target, &received, &err);
}

static enum status send_sample(void)
{
    struct text reply = written(&sample.module);
    enum status status = receive(reply.chars, reply.length);
    text_free(&reply);
    return status;
}

TEST(a_module_is_read_as_it_was_written)
{
    assert_int_equal(send_sample(), STATUS_OK);
    const struct interface *kernel = &received.interface;
    assert_string_equal(kernel->entry, "go");
    assert_int_equal(kernel->workgroup_size[2], 2);
    assert_true(kernel->bindings[0].reads && kernel->bindings[1].writes);
    assert_int_equal(kernel->bindings[0].index, 5);
    assert_string_equal(kernel->push->members[0].name, "a?");
    assert_int_equal(kernel->push->members[0].type->stride, 8);
    assert_true(kernel->constants[0].required && kernel->constants[0].bits == UINT64_MAX);
    assert_true(kernel->constants[0].has_id && kernel->constants[0].id == 7);
    assert_memory_equal(received.spirv.bytes, sample.spirv, sizeof sample.spirv);
}

#define assert_disbelieved(change)                                                                 \
    do {                                                                                           \
        change;                                                                                    \
        assert_int_equal(send_sample(), STATUS_INTERNAL);                                          \
        reset(NULL);                                                                               \
    } while (0)

TEST(what_would_mislead_the_daemon_is_refused)
{
    assert_disbelieved(sample.member.offset = 5);
    assert_disbelieved(sample.member.offset = UINT32_MAX);
    assert_disbelieved(sample.array.count = 4);
    assert_disbelieved(sample.array.count = (1U << 29) + 1);
    assert_disbelieved(sample.array.stride = 0);
    assert_disbelieved(sample.scalar.dtype = DTYPE_F64);
    assert_disbelieved(sample.scalar.dtype = DTYPE_END);
    assert_disbelieved(sample.constant.dtype = DTYPE_NONE);
    assert_disbelieved(sample.bindings[0].group = 2);
    assert_disbelieved(sample.bindings[1].group = 4);
    assert_disbelieved(sample.bindings[0].writes = true);
    assert_disbelieved(sample.block.size = 132);
    assert_disbelieved(sample.module.interface.push = &sample.array);
    assert_disbelieved(sample.module.interface.workgroup_size[0] = 0);
    assert_disbelieved(sample.module.spirv.size = 7);
}

TEST(types_nest_only_so_deep)
{
    struct data_type nest[MAX_TYPE_DEPTH + 1] = {sample.scalar};
    for (size_t i = 1; i < COUNT_OF(nest); i++)
        nest[i] = (struct data_type){
            .kind = DATA_ARRAY, .size = 4, .element = &nest[i - 1], .stride = 4, .count = 1};
    sample.bindings[1].type = &nest[MAX_TYPE_DEPTH - 1];
    assert_int_equal(send_sample(), STATUS_OK);
    assert_disbelieved(sample.bindings[1].type = &nest[MAX_TYPE_DEPTH]);
}

TEST(a_cut_reply_is_refused_and_a_changed_one_is_safe_to_read)
{
    struct text reply = written(&sample.module);
    assert_int_equal(receive(reply.chars, reply.length + 1), STATUS_INTERNAL);
    for (size_t i = 0; i < reply.length; i++) {
        assert_int_equal(receive(reply.chars, i), STATUS_INTERNAL);
        for (int bit = 0; bit < 8; bit++) {
            unsigned char *byte = (unsigned char *)&reply.chars[i];
            *byte ^= (unsigned char)(1 << bit);
            if (receive(reply.chars, reply.length) == STATUS_OK) {
                struct text again = written(&received);
                assert_true(again.length <= reply.length);
                text_free(&again);
            }
            *byte ^= (unsigned char)(1 << bit);
        }
    }
    text_free(&reply);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_module_is_read_as_it_was_written, reset),
        cmocka_unit_test_setup(what_would_mislead_the_daemon_is_refused, reset),
        cmocka_unit_test_setup(types_nest_only_so_deep, reset),
        cmocka_unit_test_setup(a_cut_reply_is_refused_and_a_changed_one_is_safe_to_read, reset),
    };
    return cmocka_run_group_tests(tests, NULL, reset);
}
