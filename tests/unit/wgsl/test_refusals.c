/* Invalid WGSL is refused, with the place at fault and a message that says why. */
#include <string.h>

#include "support.h"

struct refusal {
    enum status status;
    const char *marked, *message;
};

static const struct refusal refusals[] = {
#define WHOLE(source, message) {STATUS_COMPILE_ERROR, source, message},
#define BODY(source, message) WHOLE(MAIN "{\n" source "\n}", message)
#define BESIDE(source, message) WHOLE(source "\n" MAIN "{}", message)
#define UNSUPPORTED(source, message) {STATUS_UNSUPPORTED, source, message},
#include "refusals.def"
};

static bool is_refused(const struct refusal *refusal)
{
    char source[512] = {0};
    size_t before = strcspn(refusal->marked, "`");
    const char *after = refusal->marked + before + 1;
    memcpy(source, refusal->marked, before);
    memcpy(source + before, after, strlen(after) + 1);
    uint32_t line = 1;
    uint32_t column = 1;
    for (size_t i = 0; i < before; i++) {
        line += source[i] == '\n';
        column = source[i] == '\n' ? 1 : column + ((source[i] & 0xc0) != 0x80);
    }

    struct outcome outcome = translate((struct wgsl_params){.source = source});
    const struct diagnostic *found = outcome.wgsl.diagnostics.items;
    bool right = outcome.status == refusal->status && found->line == line &&
                 found->column == column && strstr(found->message, refusal->message);
    if (!right)
        print_error("%s\ngave: %s\n\n", refusal->marked, outcome.err.detail);
    arena_free(&outcome.arena);
    return right;
}

TEST(each_is_refused_at_its_mark)
{
    size_t wrong = 0;
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        wrong += !is_refused(&refusals[i]);
    assert_int_equal(wrong, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_is_refused_at_its_mark),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
