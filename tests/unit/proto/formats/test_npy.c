/* Reading and writing .npy headers. */
#include <stdlib.h>

#include "common.h"
#include "proto/formats/npy.h"

#define DICT(descr, shape) "{'descr': " descr ", 'fortran_order': False, 'shape': " shape ", }"

/* A header whose dictionary is padded to at least `width` bytes. */
static struct text header_of(char version, const char *dict, int width)
{
    struct text file = {0};
    uint32_t length = (uint32_t)((int)strlen(dict) > width ? (int)strlen(dict) : width) + 1;
    text_printf(&file, "\x93NUMPY%c%c", version, 0);
    text_append_bytes(&file, &length, version == 1 ? 2 : 4);
    text_printf(&file, "%-*s\n", width, dict);
    return file;
}

static enum status read_prefix(const char *bytes, size_t size, struct npy_header *out,
                               struct error *err)
{
    char *copy = tight_copy(bytes, size);
    enum status status = npy_header_read(copy, size, out, err);
    free(copy);
    return status;
}

static enum status read_dict(const char *dict, struct npy_header *out, struct error *err)
{
    struct text file = header_of(1, dict, 0);
    enum status status = read_prefix(file.chars, file.length, out, err);
    text_free(&file);
    return status;
}

TEST(each_version_and_padding_leads_to_the_elements)
{
    static const struct {
        char version;
        int width;
    } cases[] = {{1, 0}, {2, 0}, {3, 0}, {1, 1013}, {2, 1011}, {1, 65000}, {3, 70000}};
    static const int32_t elements[] = {3, 1, 4};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text file = header_of(cases[i].version, DICT("'<i4'", "(3,)"), cases[i].width);
        text_append_bytes(&file, elements, sizeof elements);
        struct npy_header header;
        struct error err;
        assert_ok(read_prefix(file.chars, file.length, &header, &err));
        assert_int_equal(header.type.dtype, DTYPE_I32);
        assert_string_equal(shape_text(&header.type.shape).chars, "[3]");
        assert_memory_equal(file.chars + header.size, elements, sizeof elements);
        assert_ok(npy_check_size(&header, file.length, &err));
        assert_refused(npy_check_size(&header, file.length - 1, &err), &err, STATUS_BAD_REQUEST,
                       "i32 [3]");
        assert_int_equal(npy_check_size(&header, file.length + 1, &err), STATUS_BAD_REQUEST);
        text_free(&file);
    }
}

TEST(a_prefix_asks_for_more_but_never_for_elements)
{
    for (char version = 1; version <= 3; version++) {
        struct text file = header_of(version, DICT("'<f4'", "()"), 0);
        for (size_t size = 0; size < file.length; size++) {
            struct npy_header header;
            struct error err;
            assert_int_equal(read_prefix(file.chars, size, &header, &err), STATUS_PENDING);
            assert_in_range(header.size, size + 1, file.length);
            assert_int_equal(err.status, STATUS_BAD_REQUEST);
            assert_int_equal(npy_has_magic(file.chars, size), size >= NPY_MAGIC_SIZE);
        }
        text_free(&file);
    }
}

TEST(reads_dictionaries_as_different_writers_spell_them)
{
    static const struct {
        const char *dict, *shape;
        enum dtype dtype;
        bool fortran_order, big_endian;
    } cases[] = {
        {DICT("'<f2'", "()"), "[]", DTYPE_F16, false, false},
        {DICT("'>f8'", "(0, 5)"), "[0,5]", DTYPE_F64, false, true},
        {DICT("'|b1'", "(3L, 4L)"), "[3,4]", DTYPE_BOOL, false, false},
        {DICT("'>u1'", "( 3 , 4 , )"), "[3,4]", DTYPE_U8, false, false},
        {DICT("'=u8'", "(3)"), "[3]", DTYPE_U64, false, false},
        {"{\"shape\":(2,3),\"fortran_order\":True,\"descr\":\"i2\"}", "[2,3]", DTYPE_I16, true,
         false},
        {" {u'fortran_order' : True,\r\n u'descr':u'>i8',\tu'shape':(1,)}", "[1]", DTYPE_I64, true,
         true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct npy_header header;
        struct error err;
        assert_ok(read_dict(cases[i].dict, &header, &err));
        assert_string_equal(shape_text(&header.type.shape).chars, cases[i].shape);
        assert_int_equal(header.type.dtype, cases[i].dtype);
        assert_int_equal(header.fortran_order, cases[i].fortran_order);
        assert_int_equal(header.big_endian, cases[i].big_endian);
    }
}

TEST(refuses_dictionaries_with_the_reason)
{
    static const struct {
        const char *dict;
        enum status status;
        const char *words;
    } cases[] = {
        {DICT("'<c8'", "(1,)"), STATUS_UNSUPPORTED, "complex"},
        {DICT("'<U5'", "(1,)"), STATUS_UNSUPPORTED, "strings"},
        {DICT("'|O'", "(1,)"), STATUS_UNSUPPORTED, "objects"},
        {DICT("'<M8[ns]'", "(1,)"), STATUS_UNSUPPORTED, "dates"},
        {DICT("'<V4'", "(1,)"), STATUS_UNSUPPORTED, "raw bytes"},
        {DICT("'<f16'", "(1,)"), STATUS_UNSUPPORTED, "'<f16'"},
        {DICT("''", "(1,)"), STATUS_UNSUPPORTED, "no dtype"},
        {DICT("[('x', '<f4')]", "(1,)"), STATUS_UNSUPPORTED, "structured"},
        {DICT("'<f4'", "(-1,)"), STATUS_BAD_REQUEST, "-1"},
        {DICT("'<f4'", "(1.200,3)"), STATUS_BAD_REQUEST, ".200"},
        {DICT("'<f4'", "(,)"), STATUS_BAD_REQUEST, "extent"},
        {DICT("'<f4'", "(1,1,1,1,1,1,1,1,1)"), STATUS_INVALID_ARGUMENT, "limit of 8"},
        {DICT("'<f4'", "(18446744073709551617,)"), STATUS_OUT_OF_MEMORY, "2^59"},
        {DICT("'<f4'", "(1,), 'shape': (2,)"), STATUS_BAD_REQUEST, "once each"},
        {DICT("'<f4'", "(1,), 'extra': 1"), STATUS_BAD_REQUEST, "'extra'"},
        {DICT("'<f4'", "(1,)") "x", STATUS_BAD_REQUEST, "only spaces"},
        {"{'descr': '<f4', 'shape': (1,)}", STATUS_BAD_REQUEST, "lacks 'fortran_order'"},
        {"{'fortran_order': 1}", STATUS_BAD_REQUEST, "True or False"},
        {"{'descr", STATUS_BAD_REQUEST, "closing quote"},
        {"", STATUS_BAD_REQUEST, "'{'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct npy_header header;
        struct error err;
        assert_refused(read_dict(cases[i].dict, &header, &err), &err, cases[i].status,
                       cases[i].words);
    }
}

TEST(refuses_other_files_from_their_first_bytes)
{
    struct npy_header header;
    struct error err;
    assert_refused(read_prefix("PK\3\4\24\0\0\0", 8, &header, &err), &err, STATUS_UNSUPPORTED,
                   ".npz");
    assert_refused(read_prefix("1,2,3,4\n", 8, &header, &err), &err, STATUS_BAD_REQUEST,
                   "not a .npy");
    assert_refused(read_prefix("\x93NUMPY\4\0", 8, &header, &err), &err, STATUS_BAD_REQUEST, "4.0");
    assert_refused(read_prefix("\x93NUMPY\2\0\xff\xff\xff\xff", 12, &header, &err), &err,
                   STATUS_TOO_LARGE, "limit of 1048576");
}

TEST(any_damaged_byte_gives_an_error_or_a_sound_header)
{
    struct text file = header_of(1, DICT("'<f4'", "(12, 3)"), 0);
    for (size_t at = 0; at < file.length; at++) {
        char original = file.chars[at];
        for (int byte = 0; byte < 256; byte++) {
            struct npy_header header;
            struct error err = {0};
            file.chars[at] = (char)byte;
            if (read_prefix(file.chars, file.length, &header, &err) != STATUS_OK) {
                assert_true(strlen(err.detail) > 0);
                continue;
            }
            assert_in_range(header.size, 10, file.length);
            assert_in_range(header.type.dtype, DTYPE_NONE + 1, DTYPE_END - 1);
            assert_ok(shape_check(&header.type.shape, &err));
        }
        file.chars[at] = original;
    }
    text_free(&file);
}

TEST(writes_what_numpy_writes)
{
    struct text expected = header_of(1, DICT("'<f4'", "(3,)"), 117);
    struct text file = {0};
    struct error err;
    text_append(&file, "abc");
    assert_ok(npy_header_write(&file, &(struct array_type){DTYPE_F32, {1, {3}}}, false, &err));
    assert_int_equal(file.length, 3 + 128);
    assert_memory_equal(file.chars + 3, expected.chars, 128);
    text_free(&expected);
    text_free(&file);
}

static void assert_reads_back(const struct array_type *type, bool fortran_order)
{
    struct text file = {0};
    struct npy_header header;
    struct error err;
    assert_ok(npy_header_write(&file, type, fortran_order, &err));
    assert_ok(read_prefix(file.chars, file.length, &header, &err));
    assert_int_equal(header.size, file.length);
    assert_int_equal(header.size % 64, 0);
    assert_int_equal(header.type.dtype, type->dtype);
    assert_true(shape_equal(&header.type.shape, &type->shape));
    assert_int_equal(header.fortran_order, fortran_order);
    text_free(&file);
}

TEST(written_headers_read_back)
{
    for (enum dtype dtype = DTYPE_NONE + 1; dtype < DTYPE_END; dtype++) {
        for (unsigned rank = 0; dtype != DTYPE_BF16 && rank <= SHAPE_MAX_RANK; rank++) {
            struct array_type type = {dtype, {rank, {1200, 3, 0, 1, 99999, 2, 10, 7}}};
            assert_reads_back(&type, rank % 2);
        }
    }
}

TEST(bf16_is_refused_with_a_way_out)
{
    struct text file = {0};
    struct error err;
    assert_refused(npy_header_write(&file, &(struct array_type){.dtype = DTYPE_BF16}, false, &err),
                   &err, STATUS_UNSUPPORTED, "dtype=f32");
    assert_int_equal(file.length, 0);
}

TEST(swaps_each_width_in_place)
{
    static const struct {
        enum dtype dtype;
        const char *swapped;
    } cases[] = {{DTYPE_U8, "<abcdefgh>"},
                 {DTYPE_F16, "<badcfehg>"},
                 {DTYPE_I32, "<dcbahgfe>"},
                 {DTYPE_F64, "<hgfedcba>"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char bytes[] = "<abcdefgh>";
        npy_swap_bytes(bytes + 1, cases[i].dtype, 8 / dtype_size(cases[i].dtype));
        assert_string_equal(bytes, cases[i].swapped);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_version_and_padding_leads_to_the_elements),
        cmocka_unit_test(a_prefix_asks_for_more_but_never_for_elements),
        cmocka_unit_test(reads_dictionaries_as_different_writers_spell_them),
        cmocka_unit_test(refuses_dictionaries_with_the_reason),
        cmocka_unit_test(refuses_other_files_from_their_first_bytes),
        cmocka_unit_test(any_damaged_byte_gives_an_error_or_a_sound_header),
        cmocka_unit_test(writes_what_numpy_writes),
        cmocka_unit_test(written_headers_read_back),
        cmocka_unit_test(bf16_is_refused_with_a_way_out),
        cmocka_unit_test(swaps_each_width_in_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
