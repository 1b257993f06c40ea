/* Which requests are tried again, and when. */
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "mock.h"
#include "unit.h"

#define FULL(headers)                                                                              \
    "HTTP/1.1 429 No\r\nConnection: close\r\n" headers                                             \
    "\r\n{\"code\":\"queue_full\",\"detail\":\"d\"}"
#define DONE MOCK_OK "\r\n{\"id\":\"j1\",\"state\":\"done\"}"
#define BROKEN ""
#define BAD_GATEWAY "HTTP/1.1 502 No\r\n\r\n{\"code\":\"unavailable\",\"detail\":\"d\"}"

static const gpuserve_client_params patient = {.retry_ms = 60000};

static const char *key_of(char *request)
{
    char *key = strstr(request, "Idempotency-Key: ");
    assert_non_null(key);
    key[strcspn(key, "\r")] = '\0';
    return key;
}

TEST(a_submission_keeps_its_key_through_retries_and_the_next_has_another)
{
    struct mock mock;
    mock_start(&mock, FULL(""), BROKEN, DONE, DONE);
    mock_reopen(&mock, patient);
    for (int i = 0; i < 2; i++) {
        gpuserve_job *job;
        assert_int_equal(gpuserve_job_submit(mock.client, "{\"n\":1}", 0, &job), GPUSERVE_OK);
        gpuserve_job_close(job);
    }
    mock_stop(&mock);
    assert_contains(mock.requests[2], "\r\n\r\n{\"n\":1}");
    assert_string_equal(key_of(mock.requests[0]), key_of(mock.requests[1]));
    assert_string_equal(key_of(mock.requests[0]), key_of(mock.requests[2]));
    assert_string_not_equal(key_of(mock.requests[0]), key_of(mock.requests[3]));
}

TEST(retry_after_is_waited_out_unless_it_is_too_long)
{
    struct mock mock;
    mock_start(&mock, FULL("Retry-After: 1\r\n"), FULL("Retry-After: 61\r\n"), DONE);
    mock_reopen(&mock, patient);
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    assert_int_equal(gpuserve_request(mock.client, "GET", "/", NULL, NULL),
                     GPUSERVE_ERROR_QUEUE_FULL);
    clock_gettime(CLOCK_MONOTONIC, &end);
    mock_stop(&mock);
    assert_true((end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec >=
                1000000000);
    assert_string_not_equal(mock.requests[1], "");
    assert_string_equal(mock.requests[2], "");
}

TEST(only_what_is_harmless_is_repeated)
{
    static const struct {
        const char *method, *reply;
        gpuserve_status status;
    } cases[] = {
        {"GET", BROKEN, GPUSERVE_OK},
        {"GET", "HTTP/1.1 503 From a proxy\r\n\r\n<html>", GPUSERVE_OK},
        {"DELETE", FULL(""), GPUSERVE_OK},
        {"DELETE", BROKEN, GPUSERVE_ERROR_TRANSPORT},
        {"PUT", BROKEN, GPUSERVE_ERROR_TRANSPORT},
        {"POST", BAD_GATEWAY, GPUSERVE_OK},
        {"PUT", BAD_GATEWAY, GPUSERVE_ERROR_UNAVAILABLE},
        {"DELETE", BAD_GATEWAY, GPUSERVE_ERROR_UNAVAILABLE},
        {"GET", MOCK_OK "Content-Length: 9\r\n\r\n{", GPUSERVE_ERROR_TRANSPORT},
        {"GET", "HTTP/1.1 404 No\r\n\r\n{\"code\":\"not_found\",\"detail\":\"d\"}",
         GPUSERVE_ERROR_NOT_FOUND},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct mock mock;
        mock_start(&mock, cases[i].reply, DONE);
        mock_reopen(&mock, patient);
        assert_int_equal(gpuserve_request(mock.client, cases[i].method, "/", NULL, NULL),
                         cases[i].status);
        mock_stop(&mock);
    }
}

TEST(retries_end_with_their_time)
{
    struct mock mock;
    mock_start(&mock, FULL(""), FULL(""), DONE);
    mock_reopen(&mock, (gpuserve_client_params){.retry_ms = 10});
    assert_int_equal(gpuserve_request(mock.client, "GET", "/", NULL, NULL),
                     GPUSERVE_ERROR_QUEUE_FULL);
    mock_stop(&mock);
}

static void note_progress(void *context, uint64_t done, uint64_t total)
{
    uint64_t *last = context;
    last[0] = done;
    last[1] = total;
}

TEST(a_file_is_sent_again_from_its_start_and_both_ways_show_progress)
{
    FILE *file = tmpfile();
    assert_int_equal(pwrite(fileno(file), "[1,2]", 5, 0), 5);
    struct mock mock;
    mock_start(&mock, FULL(""), DONE, MOCK_OK "Content-Length: 3\r\n\r\nabc");
    mock_reopen(&mock, patient);
    uint64_t up[2] = {0}, down[2] = {0};
    gpuserve_put_params put = {
        .struct_size = sizeof put, .on_progress = note_progress, .context = up};
    gpuserve_get_params get = {
        .struct_size = sizeof get, .on_progress = note_progress, .context = down};
    assert_int_equal(gpuserve_buffer_put_fd(mock.client, "x", fileno(file), &put), GPUSERVE_OK);
    assert_int_equal(gpuserve_buffer_get_fd(mock.client, "x", fileno(file), &get), GPUSERVE_OK);
    mock_stop(&mock);
    fclose(file);
    assert_contains(mock.requests[1], "\r\n\r\n[1,2]");
    assert_true(up[0] == 5 && up[1] == 5 && down[0] == 3 && down[1] == 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_submission_keeps_its_key_through_retries_and_the_next_has_another),
        cmocka_unit_test(retry_after_is_waited_out_unless_it_is_too_long),
        cmocka_unit_test(only_what_is_harmless_is_repeated),
        cmocka_unit_test(retries_end_with_their_time),
        cmocka_unit_test(a_file_is_sent_again_from_its_start_and_both_ways_show_progress),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
