/* Opening a client: URLs, credentials, proxies and the growth of structs. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mock.h"
#include "unit.h"

#define EMPTY_OBJECT MOCK_OK "\r\n{}"

/* Opening makes no connection. */
static void assert_refused(gpuserve_client_params params, const char *words)
{
    gpuserve_client *client;
    params.struct_size = sizeof params;
    assert_int_equal(gpuserve_client_open(&params, &client), GPUSERVE_ERROR_USAGE);
    assert_contains(gpuserve_client_error(client), words);
    assert_null(strstr(gpuserve_client_error(client), "secret"));
    gpuserve_client_close(client);
}

TEST(bad_urls_are_refused)
{
    static const char *const urls[] = {
        "", "ftp://localhost", "localhost:port", "/a.sock", "localhost/?q", "local host",
    };
    for (size_t i = 0; i < sizeof urls / sizeof *urls; i++)
        assert_refused((gpuserve_client_params){.url = urls[i]}, "https://HOST:PORT or unix:PATH");

    char long_path[200];
    snprintf(long_path, sizeof long_path, "unix:%0150d", 0);
    assert_refused((gpuserve_client_params){.url = long_path}, "150 bytes, and must have 1 to 107");
    assert_refused((gpuserve_client_params){.url = "unix:"}, "0 bytes");
    assert_refused((gpuserve_client_params){.url = "http://me:secret@localhost"}, "token");
}

TEST(credentials_cannot_add_headers)
{
    assert_refused((gpuserve_client_params){.token = "secret\r\nX: 1"}, "token");
    assert_refused((gpuserve_client_params){.namespace_name = "a\r\nX: 1"}, "namespace");
}

TEST(a_client_that_failed_to_open_sends_nothing)
{
    gpuserve_client *client;
    gpuserve_client_params params = {.struct_size = sizeof params, .url = "unix:"};
    assert_int_equal(gpuserve_client_open(&params, &client), GPUSERVE_ERROR_USAGE);
    assert_int_equal(gpuserve_buffer_free(client, "x"), GPUSERVE_ERROR_USAGE);
    gpuserve_client_close(client);
}

TEST(requests_carry_the_credentials_and_the_base_path)
{
    struct mock mock;
    mock_start(&mock, EMPTY_OBJECT);
    char url[64];
    snprintf(url, sizeof url, "127.0.0.1%s/gpu0/", strrchr(mock.url, ':'));
    mock_reopen(&mock, (gpuserve_client_params){.url = url, .namespace_name = "n", .token = "t"});
    assert_int_equal(gpuserve_request(mock.client, "GET", "/v1/stats", NULL, NULL), GPUSERVE_OK);
    mock_stop(&mock);
    assert_contains(mock.requests[0], "GET /gpu0/v1/stats HTTP/1.1\r\n");
    assert_contains(mock.requests[0], "\r\nGpuserve-Namespace: n\r\n");
    assert_contains(mock.requests[0], "\r\nAuthorization: Bearer t\r\n");
}

TEST(loopback_never_goes_through_a_proxy)
{
    static const char *const hosts[] = {"127.0.0.1", "localhost", "LOCALHOST", "127.1"};
    struct mock proxy;
    struct mock mock;
    mock_start(&proxy, EMPTY_OBJECT);
    mock_start(&mock, EMPTY_OBJECT, EMPTY_OBJECT, EMPTY_OBJECT, EMPTY_OBJECT);
    setenv("http_proxy", proxy.url, 1);
    unsetenv("no_proxy");
    unsetenv("NO_PROXY");

    for (size_t i = 0; i < sizeof hosts / sizeof *hosts; i++) {
        char url[64];
        snprintf(url, sizeof url, "%s%s", hosts[i], strrchr(mock.url, ':'));
        mock_reopen(&mock, (gpuserve_client_params){.url = url});
        assert_int_equal(gpuserve_request(mock.client, "GET", "/", NULL, NULL), GPUSERVE_OK);
    }
    unsetenv("http_proxy");
    mock_stop(&mock);
    mock_stop(&proxy);
    assert_string_equal(proxy.requests[0], "");
}

TEST(no_daemon_is_its_own_error)
{
    char folder[] = "/tmp/gpuserve-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    char url[64];
    snprintf(url, sizeof url, "unix:%s/none", folder);

    gpuserve_client *client;
    gpuserve_client_params params = {.struct_size = sizeof params, .url = url};
    assert_int_equal(gpuserve_client_open(&params, &client), GPUSERVE_OK);
    assert_int_equal(gpuserve_buffer_free(client, "x"), GPUSERVE_ERROR_CONNECT);
    assert_contains(gpuserve_client_error(client), url);
    gpuserve_client_close(client);
    rmdir(folder);
}

static gpuserve_status open_and_close(const gpuserve_client_params *params)
{
    gpuserve_client *client;
    gpuserve_status status = gpuserve_client_open(params, &client);
    gpuserve_client_close(client);
    return status;
}

TEST(params_from_a_newer_header_work_until_a_new_field_is_set)
{
    struct {
        gpuserve_client_params known;
        uint64_t newer;
    } params = {.known.struct_size = sizeof params};
    assert_int_equal(open_and_close(&params.known), GPUSERVE_OK);
    params.newer = 1;
    assert_int_equal(open_and_close(&params.known), GPUSERVE_ERROR_USAGE);
    params.known.struct_size = 0;
    assert_int_equal(open_and_close(&params.known), GPUSERVE_ERROR_USAGE);
}

TEST(values_have_names)
{
    assert_string_equal(gpuserve_status_name(GPUSERVE_ERROR_NOT_FOUND), "not_found");
    assert_string_equal(gpuserve_status_name(GPUSERVE_ERROR_CONNECT), "connect");
    assert_string_equal(gpuserve_status_name((gpuserve_status)50), "other");
    assert_string_equal(gpuserve_status_name((gpuserve_status)5000), "other");
    for (gpuserve_dtype dtype = GPUSERVE_DTYPE_F32; dtype <= GPUSERVE_DTYPE_BOOL; dtype++)
        assert_int_equal(gpuserve_dtype_from_name(gpuserve_dtype_name(dtype)), dtype);
    assert_int_equal(gpuserve_dtype_from_name("Float16"), GPUSERVE_DTYPE_F16);
    assert_int_equal(gpuserve_dtype_from_name("f33"), GPUSERVE_DTYPE_NONE);
    assert_null(gpuserve_dtype_name(GPUSERVE_DTYPE_NONE));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_urls_are_refused),
        cmocka_unit_test(credentials_cannot_add_headers),
        cmocka_unit_test(a_client_that_failed_to_open_sends_nothing),
        cmocka_unit_test(requests_carry_the_credentials_and_the_base_path),
        cmocka_unit_test(loopback_never_goes_through_a_proxy),
        cmocka_unit_test(no_daemon_is_its_own_error),
        cmocka_unit_test(params_from_a_newer_header_work_until_a_new_field_is_set),
        cmocka_unit_test(values_have_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
