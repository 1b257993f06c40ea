/* Writing jobs without JSON, and replies that hold many. */
#include <math.h>
#include <string.h>

#include "mock.h"
#include "unit.h"

#define JOB(id, state) "{\"id\":\"" id "\",\"state\":\"" state "\"}"

/* Closes the ops. */
static void assert_refused(gpuserve_ops *ops, gpuserve_status status, const char *words)
{
    struct mock mock;
    mock_start(&mock, "");
    gpuserve_batch *batch = gpuserve_batch_open();
    gpuserve_batch_add(batch, ops, NULL);
    gpuserve_job *job;
    assert_int_equal(gpuserve_ops_submit(mock.client, ops, NULL, 0, &job), status);
    assert_int_equal(gpuserve_batch_submit(mock.client, batch, 0, &job), status);
    assert_null(job);
    assert_contains(gpuserve_client_error(mock.client), words);
    mock_stop(&mock);
    assert_string_equal(mock.requests[0], "");
    gpuserve_batch_close(batch);
    gpuserve_ops_close(ops);
}

#define ASSERT_REFUSED(words, ...)                                                                 \
    do {                                                                                           \
        gpuserve_ops *ops = gpuserve_ops_open();                                                   \
        GPUSERVE_ADD(ops, __VA_ARGS__);                                                            \
        GPUSERVE_ADD(ops, softmax, .x.name = "fine");                                              \
        assert_refused(ops, GPUSERVE_ERROR_USAGE, words);                                          \
    } while (0)

TEST(the_first_mistake_in_writing_is_reported_by_the_submission)
{
    gpuserve_array no_data = {GPUSERVE_DTYPE_F32, 1, (uint64_t[]){2}, NULL};
    gpuserve_array vast = {GPUSERVE_DTYPE_F32, 2, (uint64_t[]){UINT64_MAX, 9}, ""};
    ASSERT_REFUSED("b of matmul: set exactly one", matmul, .a.name = "a");
    ASSERT_REFUSED("x of free", free, .x = {.name = "a", .real = &(double){1}});
    ASSERT_REFUSED("expr of map: it is NULL", map, .out = "y");
    ASSERT_REFUSED("99 is not a gpuserve_dtype", fill, .dtype = 99);
    ASSERT_REFUSED("count is 2, but items is NULL", fill, .shape.count = 2);
    ASSERT_REFUSED("its data is NULL", softmax, .x.array = &no_data);
    ASSERT_REFUSED("x of softmax", softmax, .x.array = &vast);
    ASSERT_REFUSED("of its own", repeat, .ops = ops, .max = 1);
}

TEST(a_field_takes_names_in_its_second_form_only)
{
    ASSERT_REFUSED("seed of random: set either it or named_seed", random,
                   .seed = GPUSERVE_INTEGER(1), .named_seed = "seed");
    ASSERT_REFUSED("both start and size", slice, .x.name = "x",
                   .named_slices = GPUSERVE_LIST(gpuserve_window, {.start.name = "at"}));
    ASSERT_REFUSED("or else only its slice", slice, .x.name = "x",
                   .named_slices = GPUSERVE_LIST(gpuserve_window,
                                                 {{.name = "at"}, {.name = "n"}, {.step = 2}}));
}

TEST(a_struct_from_before_the_named_forms_is_read_only_to_its_end)
{
    struct mock mock;
    mock_start(&mock, MOCK_OK "\r\n" JOB("j1", "done"));
    gpuserve_ops *ops = gpuserve_ops_open();
    GPUSERVE_ADD(ops, run, .named_threads = GPUSERVE_OPERANDS({.name = "n"}, GPUSERVE_INTEGER(2)));
    gpuserve_add_fill(ops,
                      &(gpuserve_fill_op){offsetof(gpuserve_fill_op, named_shape),
                                          .shape = GPUSERVE_INTEGERS(3), .named_shape.count = 9});
    gpuserve_job *job;
    assert_int_equal(gpuserve_ops_submit(mock.client, ops, NULL, 0, &job), GPUSERVE_OK);
    gpuserve_job_close(job);
    gpuserve_ops_close(ops);
    mock_stop(&mock);
    assert_contains(mock.requests[0], "\"threads\":[\"n\",2]},{\"op\":\"fill\",\"shape\":[3]}]");
}

TEST(a_mistake_in_a_call_or_a_program_sends_nothing)
{
    struct mock mock;
    mock_start(&mock, "");
    gpuserve_job *job;
    assert_int_equal(gpuserve_call_submit(mock.client, NULL, NULL, 0, &job), GPUSERVE_ERROR_USAGE);
    assert_contains(gpuserve_client_error(mock.client), "program: it is NULL");
    gpuserve_batch *batch = gpuserve_batch_open();
    gpuserve_batch_add_call(batch, GPUSERVE_CALL("p", {.key = "x"}), NULL);
    assert_int_equal(gpuserve_batch_submit(mock.client, batch, 0, &job), GPUSERVE_ERROR_USAGE);
    assert_contains(gpuserve_client_error(mock.client), "args: set exactly one");
    gpuserve_batch_close(batch);

    gpuserve_ops *ops = gpuserve_ops_open();
    gpuserve_program_params params = {
        sizeof params, .parameters = GPUSERVE_LIST(gpuserve_parameter, {.name = NULL})};
    assert_int_equal(gpuserve_program_put_ops(mock.client, "p", ops, &params),
                     GPUSERVE_ERROR_USAGE);
    assert_contains(gpuserve_client_error(mock.client), "params: a name is NULL");
    assert_int_equal(gpuserve_program_put_ops(mock.client, "../p", ops, NULL),
                     GPUSERVE_ERROR_USAGE);
    gpuserve_ops_close(ops);
    mock_stop(&mock);
    assert_string_equal(mock.requests[0], "");
}

TEST(a_failed_open_and_a_missing_size_are_reported_too)
{
    GPUSERVE_ADD(NULL, free, .x.name = "x");
    assert_refused(NULL, GPUSERVE_ERROR_HOST_MEMORY, "out of memory");
    gpuserve_ops *ops = gpuserve_ops_open();
    gpuserve_add_free(ops, &(gpuserve_free_op){.x.name = "x"});
    assert_refused(ops, GPUSERVE_ERROR_USAGE, "struct_size is 0");
}

TEST(numbers_keep_their_kind_and_every_digit)
{
    struct mock mock;
    mock_start(&mock, MOCK_OK "\r\n" JOB("j1", "done"));
    gpuserve_ops *ops = gpuserve_ops_open();
    GPUSERVE_ADD(ops, concat,
                 .xs = GPUSERVE_LIST(gpuserve_operand, GPUSERVE_REAL(2), GPUSERVE_REAL(0.1),
                                     GPUSERVE_REAL(-INFINITY), GPUSERVE_INTEGER(INT64_MAX)));
    gpuserve_job *job;
    assert_int_equal(gpuserve_ops_submit(mock.client, ops, NULL, 0, &job), GPUSERVE_OK);
    gpuserve_job_close(job);
    gpuserve_ops_close(ops);
    mock_stop(&mock);
    assert_contains(mock.requests[0], "\"xs\":[2.0,0.1,\"-Infinity\",9223372036854775807]}");
}

TEST(json_text_is_checked_and_then_sent_as_it_is)
{
    ASSERT_REFUSED("x of softmax", softmax, .x = GPUSERVE_JSON("[1],\"out\":\"y\""));
    ASSERT_REFUSED("the JSON text is NULL", softmax, .x = GPUSERVE_JSON(NULL));
    struct mock mock;
    mock_start(&mock, MOCK_OK "\r\n" JOB("j1", "done"));
    gpuserve_ops *ops = gpuserve_ops_open();
    GPUSERVE_ADD(ops, run, .push = GPUSERVE_LIST(gpuserve_field, {.value = GPUSERVE_JSON("{}")}),
                 .bindings = GPUSERVE_LIST(gpuserve_binding,
                                           {.operand = GPUSERVE_JSON(" [18446744073709551615] ")},
                                           {.operand = GPUSERVE_JSON("0.10")}));
    gpuserve_job_params params = {sizeof params, .intermediates = "f64", .encoding = "json"};
    gpuserve_job *job;
    assert_int_equal(gpuserve_ops_submit(mock.client, ops, &params, 0, &job), GPUSERVE_OK);
    gpuserve_job_close(job);
    gpuserve_ops_close(ops);
    mock_stop(&mock);
    assert_contains(mock.requests[0],
                    "{\"encoding\":\"json\",\"ops\":[{\"op\":\"run\",\"bindings\":"
                    "[[18446744073709551615],0.10],\"push\":{}}],\"intermediates\":\"f64\"}");
}

TEST(a_kernels_bindings_go_by_order_or_by_name)
{
    struct mock mock;
    mock_start(&mock, MOCK_OK "\r\n" JOB("j1", "done"));
    gpuserve_fields block = GPUSERVE_LIST(gpuserve_field, {"n", .value = GPUSERVE_INTEGER(3)});
    gpuserve_ops *ops = gpuserve_ops_open();
    GPUSERVE_ADD(ops, run, .kernel = "k", .threads = GPUSERVE_INTEGERS(3),
                 .bindings =
                     GPUSERVE_LIST(gpuserve_binding, {.operand.name = "x"}, {.fields = block},
                                   {.out = "y", .dtype = GPUSERVE_DTYPE_U32}));
    GPUSERVE_ADD(ops, run, .push = GPUSERVE_LIST(gpuserve_field, {"inner", .fields = block}),
                 .bindings = GPUSERVE_LIST(gpuserve_binding, {"v", .operand.name = "x"}));
    gpuserve_job *job;
    assert_int_equal(gpuserve_ops_submit(mock.client, ops, NULL, 0, &job), GPUSERVE_OK);
    gpuserve_job_close(job);
    gpuserve_ops_close(ops);
    mock_stop(&mock);
    assert_contains(mock.requests[0],
                    "{\"op\":\"run\",\"kernel\":\"k\",\"bindings\":[\"x\",{\"n\":3},"
                    "{\"out\":\"y\",\"dtype\":\"u32\",\"shape\":[]}],\"threads\":[3]}");
    assert_contains(mock.requests[0], "\"bindings\":{\"v\":\"x\"},\"push\":{\"inner\":{\"n\":3}}}");
}

TEST(each_job_of_a_reply_gets_its_own_text)
{
#define AWKWARD "{\"id\":\"j2\",\"label\":\"\\\\\\\"}],{\\\\\",\"state\":\"queued\",\"k\":[{}]}"
    struct mock mock;
    mock_start(&mock, MOCK_OK "\r\n[" JOB("j1", "done") " , " AWKWARD "]",
               MOCK_OK "\r\n{\"jobs\":[" JOB("j2", "done") "],\"next\":null}");
    gpuserve_batch *batch = gpuserve_batch_open();
    gpuserve_batch_add_json(batch, "\xef\xbb\xbf [{\"n\":18446744073709551615}, {}] ");
    gpuserve_batch_set_key(batch, "k-1");
    gpuserve_job *jobs[2];
    assert_int_equal(gpuserve_batch_submit(mock.client, batch, 0, jobs), GPUSERVE_OK);
    assert_string_equal(gpuserve_job_json(jobs[1]), AWKWARD);
    assert_int_equal(gpuserve_job_wait_all(mock.client, jobs, 2, GPUSERVE_WAIT_FOREVER),
                     GPUSERVE_OK);
    assert_true(gpuserve_job_ended(jobs[1]));
    gpuserve_job_close(jobs[0]);
    gpuserve_job_close(jobs[1]);
    gpuserve_batch_close(batch);
    mock_stop(&mock);
    assert_contains(mock.requests[0], "Idempotency-Key: k-1\r\n");
    assert_contains(mock.requests[0], "\r\n\r\n[{\"n\":18446744073709551615}, {}]");
    assert_contains(mock.requests[1], "GET /v1/jobs?wait=25.000&until=all&ids=j2 ");
}

TEST(a_reply_that_is_not_the_batch_gives_no_handle)
{
    static const char *const replies[] = {
        MOCK_OK "\r\n",
        MOCK_OK "\r\n[]",
        MOCK_OK "\r\n[1]",
        MOCK_OK "\r\n[{}]",
        MOCK_OK "\r\n[{\"id\":\"\\",
        MOCK_OK "\r\n[" JOB("j1", "done"),
        MOCK_OK "\r\n[" JOB("j1", "done") "," JOB("j2", "done") "]",
    };
    gpuserve_batch *batch = gpuserve_batch_open();
    gpuserve_batch_add_json(batch, "{}");
    for (size_t i = 0; i < sizeof replies / sizeof *replies; i++) {
        struct mock mock;
        mock_start(&mock, replies[i]);
        gpuserve_job *job;
        assert_int_equal(gpuserve_batch_submit(mock.client, batch, 0, &job),
                         GPUSERVE_ERROR_PROTOCOL);
        assert_null(job);
        mock_stop(&mock);
    }
    gpuserve_batch_close(batch);
}

/* Notes the last character of each id, and stops at a 9. */
static bool note_job(void *context, const gpuserve_job *job)
{
    char *seen = context;
    const char *mark = job ? gpuserve_job_id(job) + 1 : "-";
    seen[strlen(seen)] = *mark;
    return *mark != '9';
}

TEST(events_are_visited_until_the_visitor_or_the_stream_stops)
{
#define EVENT(id) "id: " id "\ndata: " JOB(id, "done") "\n\n"
    struct mock mock;
    mock_start(&mock, MOCK_OK "\r\n:\n\n" EVENT("j1") EVENT("j9") EVENT("j2"),
               MOCK_OK "\r\n" EVENT("j3") "event: overflow\ndata: {}\n\n", MOCK_OK "\r\n:\n\n");
    char seen[16] = "";
    assert_int_equal(gpuserve_job_follow(mock.client, note_job, seen), GPUSERVE_OK);
    assert_int_equal(gpuserve_job_follow(mock.client, note_job, seen), GPUSERVE_ERROR_TRANSPORT);
    assert_contains(gpuserve_client_error(mock.client), "catch up");
    assert_int_equal(gpuserve_job_follow(mock.client, note_job, seen), GPUSERVE_ERROR_TRANSPORT);
    mock_stop(&mock);
    assert_string_equal(seen, "-19-3-");
}

TEST(a_listing_that_does_not_move_on_is_an_error)
{
#define PAGE MOCK_OK "\r\n{\"jobs\":[" JOB("j1", "done") "],\"next\":\"j1\"}"
    struct mock mock;
    mock_start(&mock, PAGE, PAGE);
    char seen[16] = "";
    unsigned states = 1 << GPUSERVE_JOB_QUEUED | 1 << GPUSERVE_JOB_DONE;
    assert_int_equal(gpuserve_job_list(mock.client, states, note_job, seen),
                     GPUSERVE_ERROR_PROTOCOL);
    mock_stop(&mock);
    assert_string_equal(seen, "1");
    assert_contains(mock.requests[1], "&state=queued,done&after=j1 ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_mistake_in_writing_is_reported_by_the_submission),
        cmocka_unit_test(a_field_takes_names_in_its_second_form_only),
        cmocka_unit_test(a_struct_from_before_the_named_forms_is_read_only_to_its_end),
        cmocka_unit_test(a_mistake_in_a_call_or_a_program_sends_nothing),
        cmocka_unit_test(a_failed_open_and_a_missing_size_are_reported_too),
        cmocka_unit_test(numbers_keep_their_kind_and_every_digit),
        cmocka_unit_test(json_text_is_checked_and_then_sent_as_it_is),
        cmocka_unit_test(a_kernels_bindings_go_by_order_or_by_name),
        cmocka_unit_test(each_job_of_a_reply_gets_its_own_text),
        cmocka_unit_test(a_reply_that_is_not_the_batch_gives_no_handle),
        cmocka_unit_test(events_are_visited_until_the_visitor_or_the_stream_stops),
        cmocka_unit_test(a_listing_that_does_not_move_on_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
