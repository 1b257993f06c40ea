/* From a request line to a route and its parameters. */
#include <string.h>

#include "api/core/query.h"
#include "api/core/request.h"
#include "api/core/router.h"
#include "unit.h"

static struct arena arena;
static struct url target;
static struct route_match match;
static struct error err;

static enum status route(const char *method, const char *text)
{
    TRY(url_parse(text, &arena, &target, &err));
    return router_find(method, &target, &match, &err);
}

TEST(head_goes_where_get_does)
{
    assert_int_equal(route("HEAD", "/v1/buffers/info"), STATUS_OK);
    assert_ptr_equal(match.handler, &get_buffer_handler);
    assert_string_equal(match.subject, "info");
}

TEST(escaped_separators_stay_text)
{
    assert_int_equal(route("GET", "/v1/buffers/x%2Finfo?&dtype=a%26b+%2B&order"), STATUS_OK);
    assert_ptr_equal(match.handler, &get_buffer_handler);
    assert_string_equal(match.subject, "x/info");
    assert_string_equal(query_text(&target, "dtype"), "a&b +");
    assert_string_equal(query_text(&target, "order"), "");
    assert_null(query_text(&target, "format"));
}

TEST(a_wrong_method_lists_the_right_ones)
{
    assert_int_equal(route("POST", "/v1/buffers/x"), STATUS_METHOD_NOT_ALLOWED);
    assert_string_equal(match.allowed, "PUT, GET, HEAD, DELETE");
}

TEST(refusals_name_the_fault)
{
    static const struct {
        const char *target;
        enum status status;
        const char *words;
    } cases[] = {
        {"/healthz%00x", STATUS_BAD_REQUEST, "%00"},
        {"/v1/buffers?after=%00", STATUS_BAD_REQUEST, "%00"},
        {"/v1/buffers/%4", STATUS_BAD_REQUEST, "\"%4\""},
        {"/v1/buffers/x%", STATUS_BAD_REQUEST, "\"%\""},
        {"*", STATUS_BAD_REQUEST, "not a path"},
        {"/healthz?x", STATUS_BAD_REQUEST, "takes none"},
        {"/v1/buffers?afer=x", STATUS_BAD_REQUEST, "did you mean \"after\"?"},
        {"/v1/buffers?limit=1&limit=1", STATUS_BAD_REQUEST, "duplicate"},
        {"/health?x", STATUS_NOT_FOUND, "/health; did you mean /healthz?"},
        {"/v1/models", STATUS_NOT_FOUND, "the routes are: "},
        {"/v1/buffers?page=2", STATUS_BAD_REQUEST, "the choices are: "},
        {"/healthzz", STATUS_NOT_FOUND, "/healthzz"},
        {"/v1/buffers/", STATUS_NOT_FOUND, "/v1/buffers/"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(route("GET", cases[i].target), cases[i].status);
        assert_non_null(strstr(err.detail, cases[i].words));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(head_goes_where_get_does),
        cmocka_unit_test(escaped_separators_stay_text),
        cmocka_unit_test(a_wrong_method_lists_the_right_ones),
        cmocka_unit_test(refusals_name_the_fault),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
