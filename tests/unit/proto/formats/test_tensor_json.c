/* Tensors to and from JSON. */
#include <stdlib.h>

#include "common.h"
#include "proto/formats/tensor_json.h"
#include "proto/tensor/element_text.h"

struct reading {
    const char *json, *dtype, *shape, *data;
};

static void assert_reads(const struct reading *reading, bool expect_bare)
{
    struct tensor tensor;
    bool bare = !expect_bare;
    struct error err;
    if (read_tensor(reading->json, &tensor, &bare, &err) != STATUS_OK)
        fail_msg("%s: %s", reading->json, err.detail);
    struct text data = {0};
    tensor_json_write_data(&data, &tensor);
    assert_string_equal(data.chars, reading->data);
    assert_string_equal(dtype_name(tensor.type.dtype), reading->dtype);
    assert_string_equal(shape_text(&tensor.type.shape).chars, reading->shape);
    assert_int_equal(bare, expect_bare);
    assert_non_null(tensor.data);
    text_free(&data);
    free(tensor.data);
}

TEST(bare_values_are_held_exactly)
{
    static const struct reading cases[] = {
        {"3", "i64", "[]", "3"},
        {"3.0", "f64", "[]", "3"},
        {"true", "bool", "[]", "true"},
        {"\"-Infinity\"", "f64", "[]", "\"-Infinity\""},
        {"[]", "i64", "[0]", "[]"},
        {"[[],[]]", "i64", "[2,0]", "[[],[]]"},
        {"[[1,2],[3,-4]]", "i64", "[2,2]", "[[1,2],[3,-4]]"},
        {"[true,2]", "i64", "[2]", "[1,2]"},
        {"[1,0.1,\"NaN\"]", "f64", "[3]", "[1,0.1,\"NaN\"]"},
        {"[1,NaN,-Infinity,null]", "f64", "[4]", "[1,\"NaN\",\"-Infinity\",\"NaN\"]"},
        {"[-0,0]", "f64", "[2]", "[-0.0,0]"},
        {"[9007199254740993,1]", "i64", "[2]", "[9007199254740993,1]"},
        {"[1,18446744073709551615]", "u64", "[2]", "[1,18446744073709551615]"},
        {"[-1,18446744073709551615]", "f64", "[2]", "[-1,1.8446744073709552e19]"},
        {"[[[[[[[[1]]]]]]]]", "i64", "[1,1,1,1,1,1,1,1]", "[[[[[[[[1]]]]]]]]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_reads(&cases[i], true);
}

TEST(objects_take_each_form_of_data)
{
    static const struct reading cases[] = {
        {"{\"data\":[[1,2]]}", "f32", "[1,2]", "[[1,2]]"},
        {"{\"data\":[1700000001,0.5]}", "f64", "[2]", "[1700000001,0.5]"},
        {"{\"data\":[9007199254740993,1.0]}", "i64", "[2]", "[9007199254740993,1]"},
        {"{\"data\":[true,null]}", "f32", "[2]", "[1,\"NaN\"]"},
        {"{\"data\":0.1,\"dtype\":\"Float16\"}", "f16", "[]", "0.1"},
        {"{\"data\":[1,2],\"shape\":[2.0,1]}", "f32", "[2,1]", "[[1],[2]]"},
        {"{\"data\":[5],\"shape\":[]}", "f32", "[]", "5"},
        {"{\"data\":[1,2,3,4],\"shape\":[2,2]}", "f32", "[2,2]", "[[1,2],[3,4]]"},
        {"{\"data\":[],\"shape\":[2,0,3]}", "f32", "[2,0,3]", "[[],[]]"},
        {"{\"data\":[[],[]],\"shape\":[2,0,3]}", "f32", "[2,0,3]", "[[],[]]"},
        {"{\"data\":[1,0,true],\"dtype\":\"bool\"}", "bool", "[3]", "[true,false,true]"},
        {"{\"data\":[-128,1e2,-0],\"dtype\":\"i8\"}", "i8", "[3]", "[-128,100,0]"},
        {"{\"data\":[1.0,9007199254740993,-9223372036854775808],\"dtype\":\"i64\"}", "i64", "[3]",
         "[1,9007199254740993,-9223372036854775808]"},
        {"{\"data\":[\"NaN\",\"Infinity\",\"-Infinity\",1.5]}", "f32", "[4]",
         "[\"NaN\",\"Infinity\",\"-Infinity\",1.5]"},
        {"{\"base64\":\"AADAPw==\"}", "f32", "[1]", "[1.5]"},
        {"{\"base64\":\"AQI=\",\"dtype\":\"u8\",\"shape\":[2,1]}", "u8", "[2,1]", "[[1],[2]]"},
        {"{\"base64\":\"\",\"shape\":[0,9]}", "f32", "[0,9]", "[]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_reads(&cases[i], false);
}

TEST(bare_values_are_rounded_only_once)
{
    static const struct {
        const char *json;
        enum dtype dtype;
        const char *last; /* NULL if it is refused. */
    } cases[] = {
        {"[0.1,1.0000000596046448]", DTYPE_F32, "1.0000001"}, /* Its double is a tie in f32. */
        {"[0.1,1.0000000596046448]", DTYPE_F64, "1.0000000596046448"},
        {"[0.1,1.00048828125000001]", DTYPE_F16, "1.001"},
        {"[0.1,1.00390625000000001]", DTYPE_BF16, "1.01"},
        {"[0.1,7.006492321624086e-46]", DTYPE_F32, "1e-45"},
        {"[1.0,9007199254740993]", DTYPE_I64, "9007199254740993"},
        {"[1.0,-9223372036854775809]", DTYPE_I64, NULL},
        {"[1.0,1.00000000000000001]", DTYPE_I32, NULL},
        {"[1,70000]", DTYPE_F16, NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct tensor tensor;
        struct error err;
        char out[2 * sizeof(uint64_t)];
        assert_ok(read_tensor(cases[i].json, &tensor, NULL, &err));
        assert_int_equal(tensor_convert_exact(out, cases[i].dtype, &tensor, &err),
                         cases[i].last ? STATUS_OK : STATUS_INVALID_ARGUMENT);
        if (cases[i].last)
            assert_string_equal(
                element_text(cases[i].dtype, out + dtype_size(cases[i].dtype)).chars,
                cases[i].last);
        free(tensor.data);
    }
}

TEST(base64_booleans_become_0_or_1)
{
    struct tensor tensor;
    struct error err;
    assert_ok(read_tensor("{\"base64\":\"AAL/\",\"dtype\":\"bool\"}", &tensor, NULL, &err));
    assert_memory_equal(tensor.data, "\0\1\1", 3);
    free(tensor.data);
}

struct refusal {
    const char *json, *pointer, *words;
};

static void assert_all_refused(const struct refusal *cases, size_t count, enum status expected)
{
    for (size_t i = 0; i < count; i++) {
        struct tensor tensor;
        struct error err;
        assert_refused(read_tensor(cases[i].json, &tensor, NULL, &err), &err, expected,
                       cases[i].words);
        assert_string_equal(err.pointer, cases[i].pointer);
    }
}

TEST(wrong_fields_are_named)
{
    static const struct refusal cases[] = {
        {"null", "", "not null"},
        {"[[1,\"2\"]]", "/0/1", "\"2\" is not a number"},
        {"[\"\"]", "/0", "is not a number"},
        {"{\"data\":[1,{}]}", "/data/1", "not an object"},
        {"{\"dat\":[1]}", "/dat", "\"data\""},
        {"{\"data\":1,\"dtype\":\"f33\"}", "/dtype", "f33"},
        {"{\"data\":1,\"dtype\":32}", "/dtype", "not a number"},
        {"{\"data\":1,\"shape\":1}", "/shape", "must be an array"},
        {"{\"data\":1,\"shape\":[1,-1]}", "/shape/1", "shape holds -1"},
        {"{\"data\":1,\"shape\":[1.5]}", "/shape/0", "shape holds 1.5"},
        {"{\"data\":1,\"shape\":[\"1\"]}", "/shape/0", "shape holds a string"},
        {"{\"shape\":[1000000,1000000]}", "", "neither"},
        {"{\"data\":1,\"base64\":\"\"}", "", "both"},
        {"{\"base64\":[]}", "/base64", "must be a string"},
        {"{\"base64\":\"AA*A\"}", "/base64", "offset 2"},
    };
    assert_all_refused(cases, COUNT_OF(cases), STATUS_BAD_REQUEST);
}

TEST(data_must_fill_the_shape)
{
    static const struct refusal cases[] = {
        {"[[1,2],[3]]", "/1", "length 1, but the first at this depth has 2"},
        {"[[[1]],[2]]", "/1/0", "here is a number"},
        {"{\"data\":[1,[2]]}", "/data/1", "here is an array"},
        {"[[],[1]]", "/1", "ragged"},
        {"{\"data\":[1,2,3],\"shape\":[2,2]}", "/data", "data is [3] but shape is [2,2]"},
        {"{\"data\":[[1,2]],\"shape\":[2,1]}", "/data", "data is [1,2]"},
        {"{\"data\":[[],[]],\"shape\":[2]}", "/data", "data is [2,0]"},
        {"{\"data\":[[],[]],\"shape\":[2,1,0]}", "/data", "data is [2,0]"},
        {"{\"data\":[],\"shape\":[100000000,100000000]}", "/data", "data is [0]"},
        {"{\"base64\":\"\",\"shape\":[100000000,100000000]}", "/base64", "holds 0 bytes"},
        {"{\"base64\":\"AAAAAAA=\"}", "/base64", "holds 5 bytes"},
    };
    assert_all_refused(cases, COUNT_OF(cases), STATUS_SHAPE_MISMATCH);
}

TEST(values_and_ranks_must_be_in_range)
{
    static const struct refusal cases[] = {
        {"{\"dtype\":\"i32\",\"data\":[1,1.5]}", "/data", "1.5 does not fit i32"},
        {"{\"dtype\":\"i32\",\"data\":\"NaN\"}", "/data", "NaN does not fit"},
        {"{\"dtype\":\"i8\",\"data\":128}", "/data", "from -128 to 127"},
        {"{\"dtype\":\"i8\",\"data\":-129}", "/data", "-129 does not fit"},
        {"{\"dtype\":\"bool\",\"data\":2}", "/data", "from 0 to 1"},
        {"{\"dtype\":\"u64\",\"data\":[18446744073709551615,-1]}", "/data", "-1 does not fit"},
        {"{\"dtype\":\"u64\",\"data\":-9007199254740993}", "/data", "-9007199254740993 does not"},
        {"{\"dtype\":\"u64\",\"data\":18446744073709551616}", "/data", "does not fit u64"},
        {"{\"dtype\":\"i64\",\"data\":9223372036854775808}", "/data", "does not fit i64"},
        {"{\"dtype\":\"i64\",\"data\":-9223372036854775809}", "/data", "does not fit i64"},
        {"{\"dtype\":\"f16\",\"data\":[1,7e4]}", "/data", "7e4 is too large for f16"},
        {"{\"dtype\":\"u8\",\"data\":[1,null]}", "/data", "null is a missing value"},
        {"{\"data\":[9007199254740993,0.5]}", "/data", "no dtype holds all"},
        {"[1e999]", "", "1e999 is too large for f64"},
        {"[[[[[[[[[1]]]]]]]]]", "", "limit of 8"},
        {"{\"data\":1,\"shape\":[1,1,1,1,1,1,1,1,1]}", "/shape/8", "limit of 8"},
    };
    assert_all_refused(cases, COUNT_OF(cases), STATUS_INVALID_ARGUMENT);
    static const struct refusal overflow = {"{\"data\":[],\"shape\":[4294967296,4294967296]}",
                                            "/shape", "2^59"};
    assert_all_refused(&overflow, 1, STATUS_OUT_OF_MEMORY);
}

TEST(writes_objects)
{
    struct tensor tensor = {.type = {DTYPE_F32, {2, {2, 1}}}, .data = (float[]){19, 0.1F}};
    struct text text = {0};
    tensor_json_write(&text, &tensor, TENSOR_ENCODING_JSON);
    tensor_json_write(&text, &tensor, TENSOR_ENCODING_BASE64);
    assert_string_equal(text.chars,
                        "{\"dtype\":\"f32\",\"shape\":[2,1],\"data\":[[19],[0.1]]},"
                        "{\"dtype\":\"f32\",\"shape\":[2,1],\"base64\":\"AACYQc3MzD0=\"}");
    text_free(&text);
}

TEST(counts_empty_arrays_as_elements)
{
    const struct shape hollow = {3, {1000000000, 0, 7}};
    assert_int_equal(tensor_json_count(&hollow), 1000000000);
    assert_int_equal(tensor_json_count(&(struct shape){2, {0, 1000}}), 1);
    assert_int_equal(tensor_json_count(&(struct shape){2, {2, 3}}), 6);
    assert_int_equal(tensor_json_count(&(struct shape){0}), 1);
}

static void assert_round_trips(const struct tensor *tensor, enum tensor_encoding encoding)
{
    struct text text = {0};
    struct tensor back;
    struct error err;
    tensor_json_write(&text, tensor, encoding);
    assert_ok(read_tensor(text.chars, &back, NULL, &err));
    assert_int_equal(back.type.dtype, tensor->type.dtype);
    assert_true(shape_equal(&back.type.shape, &tensor->type.shape));
    assert_memory_equal(back.data, tensor->data, array_bytes(&tensor->type));
    free(back.data);
    text_free(&text);
}

/* JSON keeps neither a NaN's payload nor a boolean's other bits. */
static bool json_keeps(enum dtype dtype, uint64_t bits)
{
    double value;
    dtype_convert(&value, DTYPE_F64, &bits, dtype, 1);
    return dtype == DTYPE_BOOL ? (uint8_t)bits <= 1 : value == value;
}

TEST(every_dtype_round_trips_bit_for_bit)
{
    enum { COUNT = 1 << 16 };
    static uint64_t storage[COUNT];
    uint64_t seed = 1;
    for (enum dtype dtype = DTYPE_NONE + 1; dtype < DTYPE_END; dtype++) {
        size_t size = dtype_size(dtype);
        for (uint64_t i = 0; i < COUNT; i++) {
            uint64_t bits = size <= 2 ? i : next_random(&seed);
            bits = json_keeps(dtype, bits) ? bits : 0;
            memcpy((char *)storage + i * size, &bits, size);
        }
        struct tensor tensor = {.type = {dtype, {3, {4, 16, COUNT / 64}}}, .data = storage};
        assert_round_trips(&tensor, TENSOR_ENCODING_JSON);
        assert_round_trips(&tensor, TENSOR_ENCODING_BASE64);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bare_values_are_held_exactly),
        cmocka_unit_test(objects_take_each_form_of_data),
        cmocka_unit_test(bare_values_are_rounded_only_once),
        cmocka_unit_test(base64_booleans_become_0_or_1),
        cmocka_unit_test(wrong_fields_are_named),
        cmocka_unit_test(data_must_fill_the_shape),
        cmocka_unit_test(values_and_ranks_must_be_in_range),
        cmocka_unit_test(writes_objects),
        cmocka_unit_test(counts_empty_arrays_as_elements),
        cmocka_unit_test(every_dtype_round_trips_bit_for_bit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
