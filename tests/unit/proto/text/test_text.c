/* Growing strings, sizes and base64. */
#include <inttypes.h>
#include <stdio.h>

#include "common.h"
#include "proto/text/base64.h"

TEST(grows_and_stays_terminated)
{
    struct text text = {0};
    text_append_bytes(&text, NULL, 0);
    assert_string_equal(text.chars, "");
    for (int i = 0; i < 1000; i++) {
        text_printf(&text, "%03d", i);
        text_append(&text, ",");
        assert_int_equal(strlen(text.chars), text.length);
    }
    assert_string_equal(text.chars + 3992, "998,999,");
    text_free(&text);
    assert_null(text.chars);
}

#define CHECK_FORMAT(...)                                                                          \
    do {                                                                                           \
        char expected[2048];                                                                       \
        assert_true(snprintf(expected, sizeof expected, __VA_ARGS__) >= 0);                        \
        size_t before = text.length;                                                               \
        text_printf(&text, __VA_ARGS__);                                                           \
        assert_string_equal(text.chars + before, expected);                                        \
        assert_int_equal(text.length, before + strlen(expected));                                  \
    } while (0)

TEST(formats_as_printf_does_whatever_room_is_left)
{
    char word[700] = "";
    for (size_t length = 0; length < sizeof word - 1; word[length++] = 'w') {
        struct text text = {0};
        CHECK_FORMAT("%s%u", word, 1234567890U);
        CHECK_FORMAT("<%zu|%" PRIu64 "|%u>", length, UINT64_MAX, 0U);
        CHECK_FORMAT("%s: %ld%% of %.1f, %3u", word, -5L, 0.25, 7U);
        text_free(&text);
    }
}

TEST(failure_sticks)
{
    struct text text = {0};
    text_append(&text, "kept");
    assert_null(text_extend(&text, SIZE_MAX - 2));
    text_append(&text, "lost");
    text_printf(&text, "%d", 1);
    assert_true(text.failed);
    assert_string_equal(text.chars, "kept");
    text_free(&text);
}

TEST(sizes_use_the_largest_unit)
{
    assert_string_equal(size_text(0).chars, "0 B");
    assert_string_equal(size_text(1023).chars, "1023 B");
    assert_string_equal(size_text(1024).chars, "1 KiB");
    assert_string_equal(size_text((1 << 20) - 1).chars, "1 MiB");
    assert_string_equal(size_text(UINT64_C(3) << 29).chars, "1.5 GiB");
    assert_string_equal(size_text(UINT64_MAX).chars, "16 EiB");
}

static void assert_decodes(const char *chars, const char *expected)
{
    struct text bytes = {0};
    struct error err;
    assert_ok(base64_decode(&bytes, chars, strlen(chars), &err));
    assert_int_equal(bytes.length, strlen(expected));
    assert_string_equal(bytes.chars, expected);
    text_free(&bytes);
}

TEST(base64_matches_known_encodings)
{
    static const char *const cases[][2] = {
        {"", ""}, {"g", "Zw=="}, {"gp", "Z3A="}, {"gpu", "Z3B1"}, {"\xfb\xff\xfe!", "+//+IQ=="},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text chars = {0};
        base64_encode(&chars, cases[i][0], strlen(cases[i][0]));
        assert_string_equal(chars.chars, cases[i][1]);
        assert_decodes(cases[i][1], cases[i][0]);
        text_free(&chars);
    }
}

TEST(base64_takes_line_breaks_and_no_padding)
{
    assert_decodes("Zw", "g");
    assert_decodes("Z3A", "gp");
    assert_decodes("Z3B1\r\nZw==\n", "gpug");
}

TEST(base64_round_trips_every_length)
{
    uint8_t bytes[256];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)(i * 77);
    for (size_t size = 0; size <= sizeof bytes; size++) {
        struct text chars = {0};
        struct text back = {0};
        struct error err;
        base64_encode(&chars, bytes, size);
        assert_ok(base64_decode(&back, chars.chars, chars.length, &err));
        assert_int_equal(back.length, size);
        assert_memory_equal(back.chars, bytes, size);
        text_free(&chars);
        text_free(&back);
    }
}

TEST(base64_refuses_damage)
{
    static const char *const cases[][2] = {
        {"Z3-1", "0x2d at offset 2"},  {"Zw==Zw==", "0x3d at offset 2"},
        {"Zw===", "0x3d at offset 2"}, {"\xc3\xa9", "0xc3 at offset 0"},
        {"Z3B1Z", "cut short"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text bytes = {0};
        struct error err;
        assert_refused(base64_decode(&bytes, cases[i][0], strlen(cases[i][0]), &err), &err,
                       STATUS_BAD_REQUEST, cases[i][1]);
        text_free(&bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(grows_and_stays_terminated),
        cmocka_unit_test(formats_as_printf_does_whatever_room_is_left),
        cmocka_unit_test(failure_sticks),
        cmocka_unit_test(sizes_use_the_largest_unit),
        cmocka_unit_test(base64_matches_known_encodings),
        cmocka_unit_test(base64_takes_line_breaks_and_no_padding),
        cmocka_unit_test(base64_round_trips_every_length),
        cmocka_unit_test(base64_refuses_damage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
