/* Loading JSON, and the helpers for its parts. */
#include <math.h>
#include <stdlib.h>

#include "support.h"

static const struct json_limits no_limits = {0};

/* Keeps nothing but the status. */
static enum status load(const char *chars, size_t size, struct json_limits limits,
                        struct error *err)
{
    char *copy = tight_copy(chars, size);
    struct json_document document;
    enum status status = json_document_load(copy, size, limits, &document, err);
    assert_int_equal(document.root != NULL, status == STATUS_OK);
    json_document_free(&document);
    free(copy);
    return status;
}

static struct json_document must_load(const char *chars)
{
    struct json_document document;
    struct error err;
    assert_ok(json_document_load(chars, strlen(chars), no_limits, &document, &err));
    return document;
}

TEST(takes_any_value_and_a_bom)
{
    static const char *const good[] = {"1", "null", "\"NaN\"", " [ ]\r\n", "\xef\xbb\xbf{}", "-0"};
    struct error err;
    for (size_t i = 0; i < COUNT_OF(good); i++)
        assert_ok(load(good[i], strlen(good[i]), no_limits, &err));
}

TEST(faults_are_placed_and_explained)
{
    static const char *const cases[][2] = {
        {"", "empty"},
        {"\xef\xbb\xbf", "empty"},
        {"{\n\"a\":}", "line 2, column 5"},
        {"[18446744073709551615,x]", "line 1, column 23"},
        {"{\"a\":1,\"a\":2}", "duplicate object key"},
        {"[1] 2", "end of file expected"},
        {"]]]", "line 1"},
        {"[1,\n\"\xc3\xa9\",NaN]", "line 2, column 5: JSON has no bare NaN"},
        {"[-Infinity]", "write the string"},
        {"{\"a\":inf}", "write the string"},
        {"1e999", "overflow"},
        {"018446744073709551615", "line 1"},
        {"\"a\\u0000b\"", "may not hold \\u0000"},
        {"\"\xff\"", "0xff"},
    };
    struct error err;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(load(cases[i][0], strlen(cases[i][0]), no_limits, &err), &err,
                       STATUS_BAD_REQUEST, cases[i][1]);
    assert_refused(load("1\0", 2, no_limits, &err), &err, STATUS_BAD_REQUEST, "NUL");
    assert_refused(load("\xff\xfe[\0]\0", 6, no_limits, &err), &err, STATUS_BAD_REQUEST, "UTF-16");
}

TEST(every_prefix_of_a_document_is_refused)
{
    static const char json[] = "{\"a\\\"\\\\\": [-0, 18446744073709551615, \"\\u00e9\", true]}";
    struct error err;
    for (size_t size = 0; size < strlen(json); size++)
        assert_int_equal(load(json, size, no_limits, &err), STATUS_BAD_REQUEST);
    assert_ok(load(json, strlen(json), no_limits, &err));
}

TEST(limits_are_exact_and_ignore_keys_and_strings)
{
    static const char json[] = "{\"[[\" : [1, \"\\\"[[1,2\", {}], \"b\":null}";
    size_t size = strlen(json);
    struct error err;
    assert_ok(load(json, size, (struct json_limits){.max_values = 6, .max_depth = 3}, &err));
    assert_refused(load(json, size, (struct json_limits){.max_values = 5}, &err), &err,
                   STATUS_TOO_LARGE, "limit of 5 values");
    assert_refused(load(json, size, (struct json_limits){.max_depth = 2}, &err), &err,
                   STATUS_TOO_LARGE, "limit of 2 levels");
}

TEST(deep_nesting_is_refused_with_or_without_a_limit)
{
    static char json[100000];
    memset(json, '[', sizeof json / 2);
    memset(json + sizeof json / 2, ']', sizeof json / 2);
    struct error err;
    assert_refused(load(json, sizeof json, (struct json_limits){.max_depth = 64}, &err), &err,
                   STATUS_TOO_LARGE, "limit of 64");
    assert_refused(load(json, sizeof json, no_limits, &err), &err, STATUS_BAD_REQUEST, "depth");
}

TEST(numbers_are_exact)
{
    static const struct {
        const char *json;
        struct json_number number;
    } cases[] = {
        {"0", {DTYPE_I64, {.i64 = 0}}},
        {"-0", {DTYPE_F64, {.f64 = -0.0}}},
        {"-0.0", {DTYPE_F64, {.f64 = -0.0}}},
        {"1e-0", {DTYPE_F64, {.f64 = 1}}},
        {"9223372036854775807", {DTYPE_I64, {.i64 = INT64_MAX}}},
        {"-9223372036854775808", {DTYPE_I64, {.i64 = INT64_MIN}}},
        {"9223372036854775808", {DTYPE_U64, {.u64 = UINT64_C(1) << 63}}},
        {"18446744073709551615", {DTYPE_U64, {.u64 = UINT64_MAX}}},
        {"18446744073709551616", {DTYPE_F64, {.f64 = 0x1p64}}},
        {"-9223372036854775809", {DTYPE_F64, {.f64 = -0x1p63}}},
        {"0.18446744073709551615", {DTYPE_F64, {.f64 = 0.18446744073709551615}}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct json_document document = must_load(cases[i].json);
        struct json_number number;
        assert_true(json_is_number(document.root));
        assert_true(json_document_number(&document, document.root, &number));
        assert_int_equal(number.dtype, cases[i].number.dtype);
        assert_int_equal(number.as.u64, cases[i].number.as.u64);
        json_document_free(&document);
    }
}

TEST(exact_numbers_are_told_from_their_neighbours)
{
    struct json_document document =
        must_load("{\"z\":[null,{},true,0],\"18446744073709551614\":\"18446744073709551613\","
                  "\"b\":18446744073709551615,\"a\":[184467440737095516e2,-0,0]}");
    const json_t *list = json_object_get(document.root, "a");
    const json_t *string = json_object_get(document.root, "18446744073709551614");
    struct json_number number;

    assert_string_equal(json_string_value(string), "18446744073709551613");
    assert_false(json_document_number(&document, string, &number));
    assert_false(json_document_number(&document, NULL, &number));
    assert_true(json_document_number(&document, json_object_get(document.root, "b"), &number));
    assert_int_equal(number.as.u64, UINT64_MAX);
    assert_true(json_document_number(&document, json_array_get(list, 0), &number));
    assert_int_equal(number.dtype, DTYPE_F64);
    assert_true(json_document_number(&document, json_array_get(list, 1), &number));
    assert_true(signbit(number.as.f64));
    assert_true(json_document_number(&document, json_array_get(list, 2), &number));
    assert_int_equal(number.dtype, DTYPE_I64);
    json_document_free(&document);
}

TEST(an_unknown_key_is_named_with_the_nearest)
{
    static const char *const known[] = {"op", "keepdims", "keep/dims~"};
    struct json_document document = must_load("{\"op\":1,\"keep/dims~\":2}");
    struct error err;
    assert_ok(json_keys_check(document.root, known, 3, &err));
    assert_refused(json_keys_check(document.root, known, 2, &err), &err, STATUS_BAD_REQUEST,
                   "\"keep/dims~\"; did you mean \"keepdims\"?");
    assert_string_equal(err.pointer, "/keep~1dims~0");
    assert_refused(json_keys_check(document.root, NULL, 0, &err), &err, STATUS_BAD_REQUEST,
                   "\"op\"");
    json_document_free(&document);
}

TEST(a_long_key_is_not_cut_within_an_escape)
{
    char key[1000] = "";
    memset(key + 1, '/', sizeof key - 2);
    for (const char *first = "a/"; *first; first++) {
        struct error err = {.status = STATUS_BAD_REQUEST};
        key[0] = *first;
        assert_int_equal(json_error_within_key(&err, key), STATUS_BAD_REQUEST);
        assert_string_equal(strrchr(err.pointer, '~'), "~1");
    }
}

TEST(strings_are_escaped)
{
    char every_ascii[128] = "";
    for (int i = 1; i < 128; i++)
        every_ascii[i - 1] = (char)i;
    struct text text = {0};
    json_append_string(&text, every_ascii);
    struct json_document document = must_load(text.chars);
    assert_string_equal(json_string_value(document.root), every_ascii);
    json_document_free(&document);
    text_free(&text);

    json_append_string(&text, "\xc3\xa9\xff\xe2\x82");
    assert_string_equal(text.chars, "\"\xc3\xa9?\?\?\"");
    text_free(&text);
}

/* What the items load as, together; NULL if one does not load. */
static json_t *load_by_items(const char *chars, size_t size)
{
    struct json_items items;
    struct error err;
    if (json_split(chars, size, no_limits, &items, &err) != STATUS_OK)
        return NULL;
    json_t *array = json_array();
    for (size_t i = 0; i < items.count; i++) {
        struct json_document item;
        if (json_document_load(items.items[i].chars, items.items[i].size, no_limits, &item, &err) ==
            STATUS_OK)
            json_array_append(array, item.root);
        assert_true(items.is_array || !json_is_array(item.root));
        json_document_free(&item);
    }
    json_t *whole = items.is_array ? array : json_array_get(array, 0);
    whole = json_array_size(array) == items.count ? json_incref(whole) : NULL;
    json_decref(array);
    free(items.items);
    return whole;
}

/* `expected` is NULL if the text is sound. */
static void assert_checks_as_it_loads(const char *chars, size_t size, const struct error *expected)
{
    struct json_items items;
    struct error err;
    if (json_split(chars, size, no_limits, &items, &err) != STATUS_OK)
        return;
    assert_int_equal(json_items_check(chars, size, &items, &err),
                     expected ? expected->status : STATUS_OK);
    if (expected)
        assert_string_equal(err.detail, expected->detail);
    free(items.items);
}

static void assert_splits_as_it_loads(const struct text *text)
{
    char *copy = tight_copy(text->chars, text->length);
    struct json_document whole;
    struct error err;
    bool sound = json_document_load(copy, text->length, no_limits, &whole, &err) == STATUS_OK;
    json_t *joined = load_by_items(copy, text->length);
    if (sound ? !json_equal(joined, whole.root) : joined != NULL)
        fail_msg("%s", text->chars);
    assert_checks_as_it_loads(copy, text->length, sound ? NULL : &err);
    json_decref(joined);
    json_document_free(&whole);
    free(copy);
}

TEST(every_short_text_splits_as_it_loads)
{
    static const char *const pieces[] = {"[",  "]",  "{\"a\":", "}", ",",
                                         "\"", "\\", " ",       "1", "\xef\xbb\xbf"};
    enum { ROWS_OF_FOUR = 10000 };
    static const char *const frames[][2] = {
        {"", ""}, {"[", "]"}, {"[\"", "\",2]"}, {"[0,\n\"\xc3\xa9\",", "]"}};
    for (size_t frame = 0; frame < COUNT_OF(frames); frame++) {
        for (size_t row = 0; row < ROWS_OF_FOUR; row++) {
            struct text text = {0};
            text_append(&text, frames[frame][0]);
            for (size_t place = 1; place < ROWS_OF_FOUR; place *= COUNT_OF(pieces))
                text_append(&text, pieces[row / place % COUNT_OF(pieces)]);
            text_append(&text, frames[frame][1]);
            assert_splits_as_it_loads(&text);
            text_free(&text);
        }
    }
}

TEST(objects_in_lists_are_counted_without_parsing)
{
    static const struct {
        const char *text, *key;
        size_t count;
    } cases[] = {
        {"[{},1,{\"a\":[{}]},[{}]]", NULL, 2},
        {"[{},{},", NULL, 2},
        {"{\"a\":[{}]}", NULL, 0},
        {"{\"ops\" : [{\"ops\":[{},{}],\"xs\":[{}]},{}]}", "ops", 4},
        {"{\"ops\":[1,[{}]],\"a\":[\"ops\",[{}]],\"opsx\":[{}]}", "ops", 0},
        {"{\"a\":\"\\\"ops\\\":[{}]\",\"ops\":{\"b\":{}},\"\\", "ops", 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        size_t size = strlen(cases[i].text);
        char *copy = tight_copy(cases[i].text, size);
        assert_int_equal(json_count_listed((struct json_span){copy, size}, cases[i].key),
                         cases[i].count);
        free(copy);
    }
}

TEST(limits_hold_for_a_split_array_as_a_whole)
{
    static const char array[] = "[[1],[2]]";
    struct json_items items;
    struct error err;
    const struct json_limits too_low[] = {{.max_values = 4}, {.max_depth = 1}};
    for (size_t i = 0; i < COUNT_OF(too_low); i++)
        assert_int_equal(json_split(array, strlen(array), too_low[i], &items, &err),
                         STATUS_TOO_LARGE);
    assert_ok(json_split(array, strlen(array), (struct json_limits){5, 2}, &items, &err));
    assert_int_equal(items.count, 2);
    free(items.items);
}

TEST(a_document_is_written_again_with_its_numbers_exact)
{
    const char *text =
        "{\"a\\n\":[18446744073709551615,-9223372036854775808,-0,-0.0,2.0,0.1,1.5e-7],"
        "\"b\":{},\"c\":[[],true,false,null,\"\\\"\"]}";
    struct json_document document = must_load(text);
    struct text out = {0};
    json_document_write(&out, &document, document.root);
    assert_string_equal(out.chars, text);
    text_free(&out);
    json_document_free(&document);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(takes_any_value_and_a_bom),
        cmocka_unit_test(faults_are_placed_and_explained),
        cmocka_unit_test(every_prefix_of_a_document_is_refused),
        cmocka_unit_test(limits_are_exact_and_ignore_keys_and_strings),
        cmocka_unit_test(deep_nesting_is_refused_with_or_without_a_limit),
        cmocka_unit_test(numbers_are_exact),
        cmocka_unit_test(exact_numbers_are_told_from_their_neighbours),
        cmocka_unit_test(a_document_is_written_again_with_its_numbers_exact),
        cmocka_unit_test(an_unknown_key_is_named_with_the_nearest),
        cmocka_unit_test(a_long_key_is_not_cut_within_an_escape),
        cmocka_unit_test(strings_are_escaped),
        cmocka_unit_test(every_short_text_splits_as_it_loads),
        cmocka_unit_test(objects_in_lists_are_counted_without_parsing),
        cmocka_unit_test(limits_hold_for_a_split_array_as_a_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
