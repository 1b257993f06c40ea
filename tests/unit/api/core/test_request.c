/* Calls on a real engine, driven as a transport would, at moments that a socket cannot choose. */
#include <string.h>

#include "api/core/api.h"
#include "api/json/request_cache.h"
#include "unit.h"

enum { PADDED_BYTES = 100000 }; /* Enough to be parsed on a worker. */

static struct arena arena;
static struct settings settings;
static struct loop *loop;
static struct api api = {.settings = &settings, .boot_id = "0123456789abcdef"};
static struct accounts *accounts;
static unsigned wakes;

static const char *no_header(struct transport *transport, const char *name)
{
    (void)transport, (void)name;
    return NULL;
}

static enum status admit_all(struct transport *transport, enum route_access access,
                             struct grant *grant, struct error *err)
{
    (void)transport, (void)access, (void)err;
    *grant = (struct grant){.namespace = "default", .account = accounts->rest};
    return STATUS_OK;
}

static void count_wake(struct transport *transport)
{
    (void)transport;
    wakes++;
}

static struct transport transport = {.header = no_header, .admit = admit_all, .wake = count_wake};

static void await_wake(void)
{
    for (unsigned before = wakes; wakes == before;)
        loop_turn(loop);
}

static struct request *send_request(const char *method, const char *target, const char *body)
{
    struct request_params params = {
        .method = method, .target = target, .body_length = LENGTH_UNKNOWN, .transport = &transport};
    struct request *request = request_open(&api, &params);
    while (*body && *(body += request_write(request, body, strlen(body))))
        await_wake();
    return request;
}

static void assert_reply(struct request *request, unsigned status, const char *words)
{
    const struct reply *reply;
    while (!(reply = request_reply(request)))
        await_wake();
    if (reply->status != status || !strstr(reply->body.chars, words))
        fail_msg("%u %s", reply->status, reply->body.chars);
    request_close(request);
}

static const char *padded(const char *json)
{
    char *body = ARENA_NEW(&arena, char, PADDED_BYTES + 1);
    snprintf(body, PADDED_BYTES + 1, "%-*s", PADDED_BYTES, json);
    return body;
}

static void leave_during_the_work(struct request *request)
{
    assert_null(request_reply(request));
    assert_null(request_reply(request));
    request_close(request);
    unsigned before = wakes;
    assert_int_equal(api.open_requests, 1);
    loop_drain(loop);
    assert_int_equal(api.open_requests, 0);
    assert_int_equal(wakes, before);
}

TEST(a_client_may_leave_while_a_worker_parses_its_job)
{
    const char *job = padded("{\"op\":\"transpose\",\"x\":[[1,2]]}");
    uint64_t submitted = engine_stats(api.engine).jobs.submitted;
    leave_during_the_work(send_request("POST", "/v1/jobs", job));
    assert_int_equal(engine_stats(api.engine).jobs.submitted, submitted);
    assert_reply(send_request("POST", "/v1/jobs", job), 200, "[[1],[2]]");
}

TEST(a_client_may_leave_while_a_worker_parses_its_array)
{
    leave_during_the_work(send_request("PUT", "/v1/buffers/x", padded("[1]")));
    assert_reply(send_request("GET", "/v1/buffers/x", ""), 404, "not_found");
}

TEST(a_failure_on_a_worker_is_the_reply)
{
    assert_reply(send_request("POST", "/v1/jobs", padded("{\"op\":7}")), 400, "\"/op\"");
}

TEST(a_refused_upload_lets_go_of_its_memory_before_its_body_ends)
{
    uint64_t used = engine_stats(api.engine).memory.used_bytes;
    struct request *request =
        send_request("PUT", "/v1/buffers/x?format=raw&dtype=u8&shape=4", "abc");
    assert_int_equal(request_write(request, "de", 2), 2);
    assert_true(request_has_failed(request));
    assert_int_equal(request_write(request, "f", 1), 1);
    while (engine_stats(api.engine).memory.used_bytes != used)
        loop_turn(loop);
    assert_reply(request, 400, "takes 4 bytes, but the body has at least 5");
}

TEST(json_is_rounded_only_to_the_dtype_asked_for)
{
    assert_reply(send_request("PUT", "/v1/buffers/y?dtype=i64", "{\"data\":[16777217]}"), 201, "");
    assert_reply(send_request("GET", "/v1/buffers/y", ""), 200, "[16777217]");
}

TEST(flat_json_takes_the_shape_and_order_asked_for)
{
    const char *target = "/v1/buffers/z?shape=2,3&order=F";
    assert_reply(send_request("PUT", target, "[1,2,3,4,5,6]"), 201, "[2,3]");
    assert_reply(send_request("PUT", target, "[1,2,3]"), 422, "shape_mismatch");
    assert_reply(send_request("PUT", target, "[[1,2,3],[4,5,6]]"), 422, "order=F");
    assert_reply(send_request("GET", "/v1/buffers/z", ""), 200, "[[1,3,5],[2,4,6]]");
}

TEST(empty_rows_count_against_the_reply_limit)
{
    const char *target = "/v1/buffers/rows?dtype=u8&shape=1000000000,0&zeros=true";
    assert_reply(send_request("PUT", target, ""), 201, "\"bytes\":0");
    assert_reply(send_request("GET", "/v1/buffers/rows", ""), 413, "format=npy");
    const char *job = "{\"op\":\"transpose\",\"x\":\"rows\",\"axes\":[0,1]}";
    assert_reply(send_request("POST", "/v1/jobs?wait=0", job), 413, "too_large");
}

static int start(void **state)
{
    (void)state;
    static const char *const none[] = {NULL};
    struct error err;
    accounts = accounts_create();
    api.request_cache = request_cache_create(&settings);
    if (config_load(none, none, &arena, &settings, &err) == STATUS_OK &&
        loop_create(&loop, &err) == STATUS_OK &&
        engine_create(
            &(struct engine_params){
                .loop = loop, .accounts = accounts, .boot_id = api.boot_id, .settings = &settings},
            &api.engine, &err) == STATUS_OK) {
        task_queue_init(&api.workers, loop, 1);
        return 0;
    }
    print_error("%s\n", err.detail);
    return 1;
}

static int stop(void **state)
{
    (void)state;
    task_queue_free(&api.workers);
    request_cache_destroy(api.request_cache);
    engine_destroy(api.engine);
    accounts_destroy(accounts);
    loop_destroy(loop);
    arena_free(&arena);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_client_may_leave_while_a_worker_parses_its_job),
        cmocka_unit_test(a_client_may_leave_while_a_worker_parses_its_array),
        cmocka_unit_test(a_failure_on_a_worker_is_the_reply),
        cmocka_unit_test(a_refused_upload_lets_go_of_its_memory_before_its_body_ends),
        cmocka_unit_test(json_is_rounded_only_to_the_dtype_asked_for),
        cmocka_unit_test(flat_json_takes_the_shape_and_order_asked_for),
        cmocka_unit_test(empty_rows_count_against_the_reply_limit),
    };
    return cmocka_run_group_tests(tests, start, stop);
}
