/* What becomes of each kind of reply, good, cut short or senseless. */
#include <string.h>

#include "mock.h"
#include "unit.h"

#define PROBLEM(status) "HTTP/1.1 " #status " No\r\nConnection: close\r\n\r\n"

static const struct {
    const char *reply;
    gpuserve_status status;
} failures[] = {
    {"", GPUSERVE_ERROR_TRANSPORT},
    {MOCK_OK "Content-Length: 100\r\n\r\n{}", GPUSERVE_ERROR_TRANSPORT},
    {MOCK_OK "Transfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n", GPUSERVE_ERROR_TRANSPORT},
    {"SSH-2.0-nonsense\r\n", GPUSERVE_ERROR_PROTOCOL},
    {MOCK_OK "\r\n", GPUSERVE_ERROR_PROTOCOL},
    {MOCK_OK "\r\n{\"a\":", GPUSERVE_ERROR_PROTOCOL},
    {MOCK_OK "\r\n\xff\xfe", GPUSERVE_ERROR_PROTOCOL},
    {"HTTP/1.1 200 OK\r\n\r\n{}", GPUSERVE_ERROR_PROTOCOL},
    {"HTTP/1.1 302 Found\r\nLocation: /elsewhere\r\n\r\n", GPUSERVE_ERROR_PROTOCOL},
    {PROBLEM(404) "<html></html>", GPUSERVE_ERROR_PROTOCOL},
    {PROBLEM(404) "{\"code\":7,\"detail\":null}", GPUSERVE_ERROR_PROTOCOL},
    {PROBLEM(418) "{\"code\":\"teapot\",\"detail\":\"d\"}", GPUSERVE_ERROR_OTHER},
    {PROBLEM(429) "{\"code\":\"queue_full\",\"detail\":\"d\"}", GPUSERVE_ERROR_QUEUE_FULL},
};

TEST(each_bad_reply_is_an_error_and_the_client_lives_on)
{
    for (size_t i = 0; i < sizeof failures / sizeof *failures; i++) {
        struct mock mock;
        mock_start(&mock, failures[i].reply, MOCK_OK "\r\n[1]");
        const char *reply = "stale";
        gpuserve_status status = gpuserve_request(mock.client, "GET", "/", NULL, &reply);
        if (status != failures[i].status)
            fail_msg("reply %zu gave %s: %s", i, gpuserve_status_name(status),
                     gpuserve_client_error(mock.client));
        assert_null(reply);
        assert_string_not_equal(gpuserve_client_error(mock.client), "");

        assert_int_equal(gpuserve_request(mock.client, "GET", "/", NULL, &reply), GPUSERVE_OK);
        assert_string_equal(reply, "[1]");
        mock_stop(&mock);
    }
}

TEST(a_path_goes_as_written)
{
    struct mock mock;
    mock_start(&mock, MOCK_OK "\r\n{}");
    assert_int_equal(gpuserve_request(mock.client, "GET", "/v1/jobs/..", NULL, NULL), GPUSERVE_OK);
    mock_stop(&mock);
    assert_contains(mock.requests[0], "GET /v1/jobs/.. HTTP");
}

TEST(a_problem_gives_its_detail_and_pointer)
{
    struct mock mock;
    mock_start(
        &mock,
        PROBLEM(422) "{\"code\":\"shape_mismatch\",\"detail\":\"3 %s 4\",\"pointer\":\"/b\"}", "");
    assert_int_equal(gpuserve_request(mock.client, "POST", "/v1/jobs", "{}", NULL),
                     GPUSERVE_ERROR_SHAPE_MISMATCH);
    assert_string_equal(gpuserve_client_error(mock.client), "3 %s 4");
    assert_string_equal(gpuserve_client_error_pointer(mock.client), "/b");

    assert_int_equal(gpuserve_request(mock.client, "POST", "/v1/jobs", "{}", NULL),
                     GPUSERVE_ERROR_TRANSPORT);
    assert_string_equal(gpuserve_client_error_pointer(mock.client), "");
    mock_stop(&mock);
}

TEST(a_reply_can_be_the_next_body)
{
    struct mock mock;
    mock_start(&mock, MOCK_OK "\r\n[1]", "HTTP/1.1 204 No Content\r\nGpuserve-Boot: 1\r\n\r\n");
    const char *reply;
    assert_int_equal(gpuserve_request(mock.client, "GET", "/", NULL, &reply), GPUSERVE_OK);
    assert_int_equal(gpuserve_request(mock.client, "PUT", "/", reply, &reply), GPUSERVE_OK);
    assert_string_equal(reply, "");
    mock_stop(&mock);
    assert_contains(mock.requests[1], "PUT / HTTP/1.1");
    assert_contains(mock.requests[1], "\r\n\r\n[1]");
}

TEST(a_method_or_path_cannot_break_the_request_line)
{
    static const char *const targets[][2] = {
        {"GET /x HTTP/1.1\r\n", "/"},
        {"GET", "/a b"},
        {"GET", "/\r\nX: 1"},
        {"GET", "0/v1"},
    };
    struct mock mock;
    mock_start(&mock, MOCK_OK "\r\n{}");
    for (size_t i = 0; i < sizeof targets / sizeof *targets; i++)
        assert_int_equal(gpuserve_request(mock.client, targets[i][0], targets[i][1], NULL, NULL),
                         GPUSERVE_ERROR_USAGE);
    mock_stop(&mock);
    assert_string_equal(mock.requests[0], "");
}

TEST(silence_ends_at_the_timeout)
{
    struct mock mock;
    mock_start(&mock, MOCK_SILENCE);
    mock_reopen(&mock, (gpuserve_client_params){.timeout_ms = 50});
    gpuserve_status status = gpuserve_request(mock.client, "GET", "/", NULL, NULL);
    mock_stop(&mock);
    /* On a busy machine the time can be up before anything is sent. */
    assert_int_equal(status, *mock.requests[0] ? GPUSERVE_ERROR_DEADLINE : GPUSERVE_ERROR_CONNECT);
}

static bool stop_when_asked_twice(void *context)
{
    return ++*(int *)context >= 2;
}

TEST(silence_ends_when_the_caller_says_so)
{
    int asked = 0;
    struct mock mock;
    mock_start(&mock, MOCK_SILENCE);
    mock_reopen(&mock,
                (gpuserve_client_params){.should_stop = stop_when_asked_twice, .context = &asked});
    assert_int_equal(gpuserve_request(mock.client, "GET", "/", NULL, NULL),
                     GPUSERVE_ERROR_INTERRUPTED);
    mock_stop(&mock);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_bad_reply_is_an_error_and_the_client_lives_on),
        cmocka_unit_test(a_path_goes_as_written),
        cmocka_unit_test(a_problem_gives_its_detail_and_pointer),
        cmocka_unit_test(a_reply_can_be_the_next_body),
        cmocka_unit_test(a_method_or_path_cannot_break_the_request_line),
        cmocka_unit_test(silence_ends_at_the_timeout),
        cmocka_unit_test(silence_ends_when_the_caller_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
