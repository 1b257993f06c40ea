/* Loading JSON, and the helpers for its parts. */
#include <math.h>
#include <stdlib.h>

#include "common.h"
#include "proto/json/writer.h"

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

TEST(takes_any_value)
{
    static const char *const good[] = {"1",  "null", "\"NaN\"",        " [ ]\r\n",
                                       "{}", "-0",   "[NaN,-Infinity]"};
    struct error err;
    for (size_t i = 0; i < COUNT_OF(good); i++)
        assert_ok(load(good[i], strlen(good[i]), no_limits, &err));
}

TEST(faults_are_placed_and_explained)
{
    static const char *const cases[][2] = {
        {"", "empty"},
        {"{\n\"a\":}", "line 2, column 5"},
        {"[18446744073709551615,x]", "line 1, column 23"},
        {"{\"a\":1,\"a\":2}", "duplicate object key"},
        {"[1] 2", "end of file expected"},
        {"[1,]", "column 4: JSON allows no comma"},
        {"{\"a\":1,}", "column 8: JSON allows no comma"},
        {"[1 // one\n]", "JSON has no comments"},
        {"]]]", "line 1"},
        {"[1,\n\"\xc3\xa9\",nan]", "line 2, column 7: write NaN, Infinity or -Infinity"},
        {"{\"a\":-inf}", "near '-inf'"},
        {"[1,\n \"a\\ud800\"]", "line 2, column 10: invalid Unicode"},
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

TEST(numbers_in_the_tree_are_integers_where_they_can_be)
{
    struct json_document document =
        must_load("[9223372036854775807,-9223372036854775808,9223372036854775808,-0,1e0,0.1]");
    assert_int_equal(json_integer_value(json_array_get(document.root, 0)), INT64_MAX);
    assert_int_equal(json_integer_value(json_array_get(document.root, 1)), INT64_MIN);
    assert_true(json_real_value(json_array_get(document.root, 2)) == 0x1p63);
    assert_true(signbit(json_real_value(json_array_get(document.root, 3))));
    assert_true(json_real_value(json_array_get(document.root, 4)) == 1);
    assert_true(json_real_value(json_array_get(document.root, 5)) == 0.1);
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
    json_write_string(&text, NULL, every_ascii);
    struct json_document document = must_load(text.chars);
    assert_string_equal(json_string_value(document.root), every_ascii);
    json_document_free(&document);
    text_free(&text);

    json_write_string(&text, NULL, "\xc3\xa9\xff\xe2\x82");
    assert_string_equal(text.chars, "\"\xc3\xa9?\?\?\"");
    text_free(&text);
}

TEST(the_writer_puts_in_the_commas)
{
    json_t *tree = json_tree_or_null("{\"x\": [0.1, null]}");
    struct text text = {0};
    json_write_object(&text, NULL);
    json_write_key(&text, "a");
    json_write_array(&text, NULL);
    json_write_exact(&text, NULL, 2);
    json_write_exact(&text, NULL, NAN);
    json_write_millionths(&text, NULL, 1500);
    json_write_string(&text, NULL, "[ ");
    json_write_raw(&text, NULL, "18446744073709551615", 20);
    json_write_array_end(&text);
    json_write_tree(&text, "b", tree);
    json_write_integer(&text, "c", -1);
    json_write_object_end(&text);
    assert_string_equal(text.chars, "{\"a\":[2.0,\"NaN\",0.0015,\"[ \",18446744073709551615],"
                                    "\"b\":{\"x\":[0.1,null]},\"c\":-1}");
    text_free(&text);
    json_decref(tree);
}

/* jansson, which is given the whole text here, must find the same tree or the same place. */
static void assert_agrees_with_jansson(const struct text *text)
{
    char *copy = tight_copy(text->chars, text->length);
    struct json_document document;
    struct error err;
    json_error_t fault;
    json_t *tree = json_loadb(copy, text->length, JSON_DECODE_ANY, &fault);
    enum status status =
        json_document_borrow(copy, text->length, no_limits, JSON_DEFER_NONE, &document, &err);
    struct phrase place = phrase("line %d, column %d:", fault.line, fault.column);
    /* An overflow is found after other faults, and a large integer is none. */
    bool overflows = !tree && json_error_code(&fault) == json_error_numeric_overflow;
    bool agrees = status == STATUS_OK ? json_equal(tree, document.root)
                                      : !tree && strstr(err.detail, place.chars);
    if (!agrees && !overflows)
        fail_msg("%s: jansson has %s %s; we have %s", text->chars, place.chars, fault.text,
                 status == STATUS_OK ? "a tree" : err.detail);
    json_decref(tree);
    json_document_free(&document);
    free(copy);
}

TEST(every_short_text_loads_as_jansson_would)
{
    static const char *const pieces[] = {"[",  "]", "{\"a\":", "}",  ",", "\"", "\\",
                                         "\n", "0", "1234567", "-1", ".", "e",  "null"};
    static const char *const frames[][2] = {{"", ""}, {"[0,\n\"\xc3\xa9\",", "]"}, {"\"", "\""}};
    const size_t count = COUNT_OF(pieces), rows = count * count * count * count;
    for (size_t frame = 0; frame < COUNT_OF(frames); frame++) {
        for (size_t row = 0; row < rows; row++) {
            struct text text = {0};
            text_append(&text, frames[frame][0]);
            for (size_t place = 1; place < rows; place *= count)
                text_append(&text, pieces[row / place % count]);
            text_append(&text, frames[frame][1]);
            assert_agrees_with_jansson(&text);
            text_free(&text);
        }
    }
}

static enum status add_length(const struct json_document *item, size_t index, void *total,
                              struct error *err)
{
    (void)index;
    (void)err;
    const json_t *row = json_object_get(item->root, "row");
    assert_int_equal(json_array_size(row), 0);
    *(size_t *)total += json_document_span(item, row).item_count;
    return STATUS_OK;
}

TEST(deferred_arrays_are_read_an_item_at_a_time)
{
    struct text text = {0};
    text_append(&text, "{\"rows\": [ {\"row\":[\"]\", [ ]]} ,\n{\"row\":[0");
    for (int i = 1; i < 5000; i++) /* Long enough to be stepped over. */
        text_append(&text, ",0");
    text_append(&text, "]}], \"bad\":[{\"row\":[]},\n{\"row\":1,\"row\":2}], "
                       "\"wide\":[{\"a\":{\"b\":1,\"c\":1}}]}");
    struct json_document document;
    struct error err;
    struct json_outline outline;
    assert_ok(json_outline_make(text.chars, text.length, no_limits, &outline, &err));
    assert_ok(json_document_open(&outline, &outline.root, 5, &document, &err));
    const json_t *rows = json_object_get(document.root, "rows");
    struct json_span span = json_document_span(&document, rows);
    assert_int_equal(span.value_count, 5007);
    assert_true(json_span_holds(&span, JSON_TOKEN_INTEGER));
    assert_false(json_span_holds(&span, JSON_TOKEN_REAL));
    size_t total = 0;
    assert_ok(json_document_visit_items(&document, rows, add_length, &total, &err));
    assert_int_equal(total, 5002);

    assert_refused(json_document_visit_items(&document, json_object_get(document.root, "bad"),
                                             add_length, &total, &err),
                   &err, STATUS_BAD_REQUEST, "line 3, column 14: duplicate object key");
    assert_string_equal(err.pointer, "/1");
    assert_refused(json_document_visit_items(&document, json_object_get(document.root, "wide"),
                                             add_length, &total, &err),
                   &err, STATUS_TOO_LARGE, "more than 5 fields");
    json_document_free(&document);
    json_outline_free(&outline);
    text_free(&text);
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
        cmocka_unit_test(takes_any_value),
        cmocka_unit_test(faults_are_placed_and_explained),
        cmocka_unit_test(every_prefix_of_a_document_is_refused),
        cmocka_unit_test(limits_are_exact_and_ignore_keys_and_strings),
        cmocka_unit_test(deep_nesting_is_refused_with_or_without_a_limit),
        cmocka_unit_test(numbers_in_the_tree_are_integers_where_they_can_be),
        cmocka_unit_test(a_document_is_written_again_with_its_numbers_exact),
        cmocka_unit_test(an_unknown_key_is_named_with_the_nearest),
        cmocka_unit_test(a_long_key_is_not_cut_within_an_escape),
        cmocka_unit_test(strings_are_escaped),
        cmocka_unit_test(the_writer_puts_in_the_commas),
        cmocka_unit_test(every_short_text_loads_as_jansson_would),
        cmocka_unit_test(deferred_arrays_are_read_an_item_at_a_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
