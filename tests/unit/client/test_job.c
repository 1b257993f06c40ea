/* Jobs: waiting, cancelling, and reading how they ended. */
#include <string.h>

#include "mock.h"
#include "unit.h"

#define JOB(state, rest) MOCK_OK "\r\n{\"id\":\"j1\",\"state\":\"" state "\"" rest "}"
#define RUNNING JOB("running", ",\"progress\":0.25")

TEST(a_long_wait_is_several_polls_that_add_up)
{
    struct mock mock;
    mock_start(&mock, RUNNING, RUNNING, RUNNING);
    gpuserve_job *job;
    assert_int_equal(gpuserve_job_submit(mock.client, "{}", 50005, &job), GPUSERVE_OK);
    assert_int_equal(gpuserve_job_get_state(job), GPUSERVE_JOB_RUNNING);
    assert_true(gpuserve_job_progress(job) == 0.25);
    assert_int_equal(gpuserve_job_result(mock.client, job), GPUSERVE_ERROR_USAGE);
    gpuserve_job_close(job);
    mock_stop(&mock);
    assert_contains(mock.requests[0], "POST /v1/jobs?wait=25.000 ");
    assert_null(strstr(mock.requests[0], "Expect:")); /* It would add a round trip to each job. */
    assert_contains(mock.requests[1], "GET /v1/jobs/j1?wait=25.000 ");
    assert_contains(mock.requests[2], "GET /v1/jobs/j1?wait=0.005 ");
}

TEST(outputs_are_read_exactly)
{
    struct mock mock;
    mock_start(&mock, RUNNING,
               JOB("done", ",\"outputs\":{\"bad\":{\"shape\":[2],\"data\":[1]},\"y\":"
                           "{\"dtype\":\"u64\",\"shape\":[1],\"data\":[18446744073709551615]}}"));
    gpuserve_job *job;
    gpuserve_tensor *tensor;
    assert_int_equal(gpuserve_job_submit(mock.client, "{}", GPUSERVE_WAIT_FOREVER, &job),
                     GPUSERVE_OK);
    assert_int_equal(gpuserve_job_output(mock.client, job, "z", &tensor), GPUSERVE_ERROR_NOT_FOUND);
    assert_int_equal(gpuserve_job_output(mock.client, job, "bad", &tensor),
                     GPUSERVE_ERROR_PROTOCOL);
    assert_int_equal(gpuserve_job_output(mock.client, job, "y", &tensor), GPUSERVE_OK);
    gpuserve_job_close(job);
    mock_stop(&mock);
    assert_int_equal(gpuserve_tensor_dtype(tensor), GPUSERVE_DTYPE_U64);
    assert_true(*(const uint64_t *)gpuserve_tensor_data(tensor) == UINT64_MAX);
    gpuserve_tensor_close(tensor);
}

TEST(a_cancelled_job_gives_its_error_and_is_not_asked_about_again)
{
    struct mock mock;
    mock_start(&mock, RUNNING,
               JOB("cancelled", ",\"error\":{\"code\":\"cancelled\",\"detail\":\"why\"}"), RUNNING);
    gpuserve_job *job;
    gpuserve_tensor *tensor;
    assert_int_equal(gpuserve_job_submit(mock.client, "{}", 0, &job), GPUSERVE_OK);
    assert_int_equal(gpuserve_job_cancel(mock.client, job), GPUSERVE_OK);
    assert_int_equal(gpuserve_job_wait(mock.client, job, GPUSERVE_WAIT_FOREVER), GPUSERVE_OK);
    assert_int_equal(gpuserve_job_output(mock.client, job, "y", &tensor), GPUSERVE_ERROR_CANCELLED);
    assert_string_equal(gpuserve_client_error(mock.client), "why");
    gpuserve_job_close(job);
    mock_stop(&mock);
    assert_contains(mock.requests[1], "DELETE /v1/jobs/j1?wait=0 ");
    assert_string_equal(mock.requests[2], "");
}

TEST(nonsense_leaves_the_handle_as_it_was)
{
    struct mock mock;
    mock_start(&mock, RUNNING, JOB("resting", ""), MOCK_OK "\r\n[]",
               MOCK_OK "\r\n{\"id\":\"../buffers/x\",\"state\":\"running\"}");
    gpuserve_job *job;
    assert_int_equal(gpuserve_job_submit(mock.client, "{}", 0, &job), GPUSERVE_OK);
    for (int i = 0; i < 3; i++)
        assert_int_equal(gpuserve_job_wait(mock.client, job, 0), GPUSERVE_ERROR_PROTOCOL);
    assert_string_equal(gpuserve_job_id(job), "j1");
    assert_contains(gpuserve_job_json(job), "0.25");
    gpuserve_job_close(job);
    mock_stop(&mock);
}

TEST(an_array_is_not_a_job)
{
    struct mock mock;
    mock_start(&mock, RUNNING);
    gpuserve_job *job;
    assert_int_equal(gpuserve_job_submit(mock.client, " [{}]", 0, &job), GPUSERVE_ERROR_USAGE);
    assert_null(job);
    mock_stop(&mock);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_wait_is_several_polls_that_add_up),
        cmocka_unit_test(outputs_are_read_exactly),
        cmocka_unit_test(a_cancelled_job_gives_its_error_and_is_not_asked_about_again),
        cmocka_unit_test(nonsense_leaves_the_handle_as_it_was),
        cmocka_unit_test(an_array_is_not_a_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
