/* Tests which addresses may be listened on, and which requests are admitted. No socket is
 * opened. */
#include <string.h>

#include "base/system/alloc.h"
#include "http/auth/auth.h"
#include "http/socket/address.h"
#include "unit.h"

struct headers {
    struct transport transport;
    const char *host, *origin;
};

static const char *find_header(struct transport *transport, const char *name)
{
    const struct headers *headers = CONTAINER_OF(transport, struct headers, transport);
    if (strcmp(name, "Host") == 0)
        return headers->host;
    return strcmp(name, "Origin") == 0 ? headers->origin : NULL;
}

/* With no token file. */
static enum status admit(const char *host, const char *origin, bool unix_socket)
{
    static const struct settings settings;
    struct credentials credentials;
    struct error err;
    assert_int_equal(credentials_open(&credentials, &settings, &err), STATUS_OK);
    struct headers headers = {{.header = find_header}, host, origin};
    const struct auth_request request = {ACCESS_DAEMON, &headers.transport, unix_socket, 0};
    const struct auth_token *token = NULL;
    enum status status = auth_admit(&credentials, &request, &(struct grant){0}, &token, &err);
    credentials_close(&credentials);
    return status;
}

TEST(loopback_addresses_are_read)
{
    static const char *const cases[][2] = {
        {"127.0.0.1:7460", "127.0.0.1:7460"},   {"127.9.8.7:0", "127.9.8.7:0"},
        {"LocalHost:65535", "127.0.0.1:65535"}, {"[::1]:80", "[::1]:80"},
        {"unix:a b:c", "unix:a b:c"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct address address;
        assert_int_equal(address_parse(cases[i][0], false, &address, &(struct error){0}),
                         STATUS_OK);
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
        assert_int_equal(address_parse(cases[i][0], false, &(struct address){0}, &err),
                         STATUS_INVALID_ARGUMENT);
        assert_non_null(strstr(err.detail, cases[i][1]));
    }
}

TEST(with_tokens_any_address_is_read)
{
    static const char *const exposed[] = {"0.0.0.0:1", "[::]:1"};
    struct address address;
    struct error err;
    for (size_t i = 0; i < COUNT_OF(exposed); i++) {
        assert_int_equal(address_parse(exposed[i], true, &address, &err), STATUS_OK);
        assert_string_equal(address_text(&address).chars, exposed[i]);
        assert_true(address_is_exposed(&address));
    }
    assert_int_equal(address_parse("localhost:1", true, &address, &err), STATUS_OK);
    assert_false(address_is_exposed(&address));
    assert_int_equal(address_parse(":1", true, &address, &err), STATUS_INVALID_ARGUMENT);
    assert_non_null(strstr(err.detail, "0.0.0.0:1"));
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
        cmocka_unit_test(with_tokens_any_address_is_read),
        cmocka_unit_test(the_host_must_be_this_machine_on_tcp),
        cmocka_unit_test(the_origin_must_be_the_daemon_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
