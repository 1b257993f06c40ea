/* The token file's syntax, and that no error gives a word of it away. */
#include <string.h>

#include "http/auth/tokens.h"
#include "unit.h"

#define SHA256_OF_ABC "BA7816BF8F01CFEA414140DE5DAE2223b00361a396177a9cb410ff61f20015ad"

static enum status parse(const char *text, struct tokens *out, struct error *err)
{
    return tokens_parse("tokens", arena_string(&out->arena, text), out, err);
}

static const struct auth_token *find(const struct tokens *tokens, const char *secret)
{
    const struct digest digest = digest_of(secret, strlen(secret));
    return tokens_find(tokens, &digest);
}

TEST(lines_are_read_as_people_write_them)
{
    struct tokens tokens = {0};
    assert_int_equal(parse("# Teams\r\n\r\n"
                           "  one\tred readonly quota=1.5KiB  kernels # quota=1\r"
                           "sha256:" SHA256_OF_ABC "\xC2\xA0* run=search,decode#admin\n"
                           "in#side-a-long-secret blue",
                           &tokens, &(struct error){0}),
                     STATUS_OK);
    assert_int_equal(tokens.count, 3);

    const struct auth_token *one = find(&tokens, "one");
    assert_string_equal(one->namespace, "red");
    assert_int_equal(one->quota, 1536);
    assert_int_equal(one->line, 3);
    assert_true(one->kernels && one->readonly && one->guessable);

    assert_string_equal(find(&tokens, "abc")->namespace, "*");
    assert_string_equal(find(&tokens, "abc")->programs, "search,decode");
    assert_null(one->programs);
    const struct auth_token *plain = find(&tokens, "in#side-a-long-secret");
    assert_false(plain->kernels || plain->readonly || plain->quota || plain->guessable);

    static const char *const near[] = {"", "on", "onee", "One", "in", SHA256_OF_ABC};
    for (size_t i = 0; i < COUNT_OF(near); i++)
        assert_null(find(&tokens, near[i]));
    tokens_free(&tokens);
}

TEST(errors_give_the_line_and_quote_nothing)
{
    static const char *const cases[][2] = {
        {"hunter2", "tokens:1: the namespace is missing"},
        {"hunter2 # red", "the namespace is missing"},
        {"hunter2 quota=1G", "the namespace is missing"},
        {"red hunter2!", "the second word"},
        {"\na red kernels hunter2", "tokens:2: word 4"},
        {"a red quota = 1G", "no spaces"},
        {"a red quota=hunter2", "one quota"},
        {"a red quota=0", "one quota"},
        {"a red quota=1G quota=2G", "one quota"},
        {"a red run=", "one list of programs"},
        {"a red run=search,,decode", "one list of programs"},
        {"a red run=hunter2!", "one list of programs"},
        {"a red run=search run=decode", "one list of programs"},
        {"a red run=hunter2 kernels", "leave out kernels"},
        {"sha256:hunter2 red", "64 hex digits"},
        {"sha256:hunter2x8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad red", "64 hex"},
        {"hunter2\xC3\xA9 red", "ASCII"},
        {"abc red\nsha256:" SHA256_OF_ABC " blue", "tokens:2: line 1 has the same secret"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct tokens tokens = {0};
        struct error err;
        assert_int_equal(parse(cases[i][0], &tokens, &err), STATUS_INVALID_ARGUMENT);
        if (!strstr(err.detail, cases[i][1]) || strstr(err.detail, "hunter2"))
            fail_msg("%s: %s", cases[i][0], err.detail);
        tokens_free(&tokens);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_are_read_as_people_write_them),
        cmocka_unit_test(errors_give_the_line_and_quote_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
