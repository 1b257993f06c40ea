/* A manifest reads back as it was written, and any damage to it is seen. */
#include <stdio.h>
#include <string.h>

#include "state/manifest.h"
#include "unit.h"

static struct text print_sample(struct arena *arena)
{
    struct manifest manifest = {0};
    *ARRAY_PUSH(arena, &manifest.buffers) = (struct manifest_buffer){"a", 1, 0};
    *ARRAY_PUSH(arena, &manifest.buffers) = (struct manifest_buffer){"b.0", UINT64_MAX, 5};
    manifest_add_receipt(&manifest, arena, (struct manifest_receipt){"a \xff\n", {7, 8}, 1});
    struct text text = {0};
    manifest_print(&manifest, &text);
    return text;
}

TEST(it_reads_back)
{
    struct arena arena = {0};
    struct text text = print_sample(&arena);
    struct manifest manifest;
    assert_true(manifest_parse(text.chars, text.length, &arena, &manifest));
    assert_int_equal(manifest.buffers.count, 2);
    assert_string_equal(manifest.buffers.items[1].name, "b.0");
    assert_int_equal(manifest.buffers.items[1].file, UINT64_MAX);
    assert_int_equal(manifest.buffers.items[1].ttl_ns, 5);
    assert_string_equal(manifest.receipts.items[0].key, "a \xff\n");
    assert_int_equal(manifest.receipts.items[0].digest[1], 8);
    text_free(&text);
    arena_free(&arena);
}

/* A flipped newline takes two lines with it. */
TEST(every_cut_and_every_flipped_bit_is_seen)
{
    struct arena arena = {0};
    struct text text = print_sample(&arena);
    struct manifest manifest;
    for (size_t i = 0; i < text.length; i++) {
        assert_false(manifest_parse(text.chars, i, &arena, &manifest));
        unsigned char *byte = (unsigned char *)&text.chars[i], sound = *byte;
        for (unsigned bit = 0; bit < 8; bit++) {
            *byte = (unsigned char)(sound ^ 1U << bit);
            assert_false(manifest_parse(text.chars, text.length, &arena, &manifest));
            assert_in_range(manifest.buffers.count + manifest.receipts.count, 2 - (sound == '\n'),
                            3);
        }
        *byte = sound;
    }
    text_free(&text);
    arena_free(&arena);
}

TEST(a_missing_line_is_seen)
{
    struct arena arena = {0};
    struct text text = print_sample(&arena);
    for (const char *line = text.chars; *line; line = strchr(line, '\n') + 1) {
        struct text rest = {0};
        text_append_bytes(&rest, text.chars, (size_t)(line - text.chars));
        text_append(&rest, strchr(line, '\n') + 1);
        assert_false(manifest_parse(rest.chars, rest.length, &arena, &(struct manifest){0}));
        text_free(&rest);
    }
    text_free(&text);
    arena_free(&arena);
}

TEST(a_repeated_line_is_seen_and_counts_once)
{
    struct arena arena = {0};
    struct text text = print_sample(&arena);
    for (const char *line = text.chars; *line; line = strchr(line, '\n') + 1) {
        struct text longer = {0};
        text_append_bytes(&longer, text.chars, (size_t)(strchr(line, '\n') + 1 - text.chars));
        text_append(&longer, line);
        struct manifest manifest;
        assert_false(manifest_parse(longer.chars, longer.length, &arena, &manifest));
        assert_int_equal(manifest.buffers.count, 2);
        assert_int_equal(manifest.receipts.count, 1);
        text_free(&longer);
    }
    text_free(&text);
    arena_free(&arena);
}

TEST(receipts_add_up_and_the_oldest_go)
{
    struct arena arena = {0};
    struct manifest manifest = {0};
    for (int i = 0; i <= MANIFEST_RECEIPTS; i++) {
        char key[16];
        snprintf(key, sizeof key, "%d", i);
        manifest_add_receipt(&manifest, &arena,
                             (struct manifest_receipt){arena_string(&arena, key), {0}, 1});
    }
    manifest_add_receipt(&manifest, &arena, (struct manifest_receipt){"1", {0}, 1});
    manifest_add_receipt(&manifest, &arena, (struct manifest_receipt){"2", {9}, 1});
    const struct manifest_receipt *receipts = manifest.receipts.items;
    assert_int_equal(manifest.receipts.count, MANIFEST_RECEIPTS);
    assert_string_equal(receipts[0].key, "3");
    assert_int_equal(receipts[MANIFEST_RECEIPTS - 2].jobs, 2);
    assert_int_equal(receipts[MANIFEST_RECEIPTS - 1].jobs, 1); /* Another request took the key. */
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_reads_back),
        cmocka_unit_test(every_cut_and_every_flipped_bit_is_seen),
        cmocka_unit_test(a_missing_line_is_seen),
        cmocka_unit_test(a_repeated_line_is_seen_and_counts_once),
        cmocka_unit_test(receipts_add_up_and_the_oldest_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
