/* Which addresses are listened on, and which requests get past the gate. No socket is opened. */
#include <string.h>

#include "http/address.h"
#include "http/gate.h"
#include "unit.h"

static enum status admit(const char *host, const char *origin, bool unix_socket)
{
    return gate_admit(&(struct gate_request){host, origin, unix_socket}, &(struct error){0});
}

TEST(loopback_addresses_are_read)
{
    static const char *const cases[][2] = {
        {"127.0.0.1:7460", "http://127.0.0.1:7460"},
        {"127.9.8.7:0", "http://127.9.8.7:0"},
        {"LocalHost:65535", "http://127.0.0.1:65535"},
        {"[::1]:80", "http://[::1]:80"},
        {"unix:a b:c", "unix:a b:c"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct address address;
        assert_int_equal(address_parse(cases[i][0], &address, &(struct error){0}), STATUS_OK);
        assert_string_equal(address_text(&address).chars, cases[i][1]);
    }
}

TEST(other_addresses_are_refused_with_the_reason)
{
    static const char *const cases[][2] = {
        {"0.0.0.0:1", "loopback"},   {"[::]:1", "loopback"},        {":1", "loopback"},
        {"a.invalid:1", "loopback"}, {"127.0.0.1", "HOST:PORT"},    {"127.0.0.1:", "HOST:PORT"},
        {"::1:1", "HOST:PORT"},      {"[::1", "HOST:PORT"},         {"[::1]:65536", "HOST:PORT"},
        {"", "HOST:PORT"},           {"127.0.0.1:-1", "HOST:PORT"}, {"unix:", "1 to 107 bytes"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        assert_int_equal(address_parse(cases[i][0], &(struct address){0}, &err),
                         STATUS_INVALID_ARGUMENT);
        assert_non_null(strstr(err.detail, cases[i][1]));
    }
}

TEST(the_host_must_be_this_machine_on_tcp)
{
    assert_int_equal(admit(NULL, NULL, false), STATUS_OK);
    assert_int_equal(admit("localhost", NULL, false), STATUS_OK);
    assert_int_equal(admit("[::1]:9", NULL, false), STATUS_OK);
    assert_int_equal(admit("", NULL, false), STATUS_FORBIDDEN);
    assert_int_equal(admit("127.0.0.1.invalid", NULL, false), STATUS_FORBIDDEN);
    assert_int_equal(admit("localhost:1@a.invalid", NULL, false), STATUS_FORBIDDEN);
    assert_int_equal(admit("a.invalid", NULL, true), STATUS_OK);
}

TEST(the_origin_must_be_the_daemon_itself)
{
    assert_int_equal(admit("127.0.0.1:9", "http://localhost:9", false), STATUS_OK);
    assert_int_equal(admit("localhost:80", "http://localhost", false), STATUS_OK);
    assert_int_equal(admit("localhost:9", "http://localhost:3000", false), STATUS_FORBIDDEN);
    assert_int_equal(admit("localhost:9", "null", false), STATUS_FORBIDDEN);
    assert_int_equal(admit(NULL, "http://localhost", false), STATUS_FORBIDDEN);
    assert_int_equal(admit("a.invalid", "http://a.invalid", true), STATUS_FORBIDDEN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loopback_addresses_are_read),
        cmocka_unit_test(other_addresses_are_refused_with_the_reason),
        cmocka_unit_test(the_host_must_be_this_machine_on_tcp),
        cmocka_unit_test(the_origin_must_be_the_daemon_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
