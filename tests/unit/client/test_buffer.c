/* Buffers: what is sent, and what is believed of the reply. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "mock.h"
#include "unit.h"

#define RAW(dtype, shape) MOCK_OK "Gpuserve-Dtype: " dtype "\r\nGpuserve-Shape: " shape "\r\n\r\n"
#define CREATED MOCK_OK "\r\n{}"

TEST(memory_goes_as_raw_bytes_even_if_it_spells_json)
{
    gpuserve_put_params matrix = {
        .struct_size = sizeof matrix,
        .dtype = GPUSERVE_DTYPE_U8,
        .order = GPUSERVE_ORDER_F,
        .rank = 2,
        .shape = (uint64_t[]){3, 1},
    };
    gpuserve_put_params scalar = {.struct_size = sizeof scalar, .dtype = GPUSERVE_DTYPE_U8};
    struct mock mock;
    mock_start(&mock, CREATED, CREATED);
    assert_int_equal(gpuserve_buffer_put(mock.client, "m", "[1]", 3, &matrix), GPUSERVE_OK);
    assert_int_equal(gpuserve_buffer_put(mock.client, "s", "7", 1, &scalar), GPUSERVE_OK);
    mock_stop(&mock);
    assert_contains(mock.requests[0], "PUT /v1/buffers/m?format=raw&dtype=u8&order=F&shape=3,1 ");
    assert_contains(mock.requests[0], "\r\n\r\n[1]");
    assert_contains(mock.requests[1], "PUT /v1/buffers/s?format=raw&dtype=u8&shape= ");
}

TEST(an_upload_carries_its_conditions_and_keeps_the_etag)
{
    gpuserve_put_params params = {
        .struct_size = sizeof params,
        .format = GPUSERVE_FORMAT_CSV,
        .columns = "a b,2-",
        .empty_rows = "nan",
        .if_match = "\"1\"",
    };
    struct mock mock;
    mock_start(&mock, MOCK_OK "ETag: \"2\"\r\n\r\n{}", CREATED);
    assert_int_equal(gpuserve_buffer_put(mock.client, "t", "1", 1, &params), GPUSERVE_OK);
    assert_string_equal(gpuserve_client_etag(mock.client), "\"2\"");
    assert_int_equal(gpuserve_buffer_free(mock.client, "t"), GPUSERVE_OK);
    assert_string_equal(gpuserve_client_etag(mock.client), "");
    params.if_none_match = "*\r\nHost: x";
    assert_int_equal(gpuserve_buffer_put(mock.client, "t", "1", 1, &params), GPUSERVE_ERROR_USAGE);
    mock_stop(&mock);
    assert_contains(mock.requests[0], "?format=csv&empty_rows=nan&columns=a%20b%2C2- ");
    assert_contains(mock.requests[0], "\r\nIf-Match: \"1\"\r\n");
}

TEST(a_file_goes_from_where_it_stands)
{
    int fd = memfd_create("test", 0);
    assert_int_equal(write(fd, "skip[1,2]", 9), 9);
    lseek(fd, 4, SEEK_SET);
    struct mock mock;
    mock_start(&mock, CREATED);
    assert_int_equal(gpuserve_buffer_put_fd(mock.client, "x", fd, NULL), GPUSERVE_OK);
    close(fd);
    assert_int_equal(gpuserve_buffer_put_fd(mock.client, "x", -1, NULL), GPUSERVE_ERROR_FILE);
    mock_stop(&mock);
    assert_contains(mock.requests[0], "PUT /v1/buffers/x HTTP");
    assert_contains(mock.requests[0], "Content-Length: 5\r\n");
    assert_contains(mock.requests[0], "\r\n\r\n[1,2]");
}

TEST(bad_arguments_are_not_sent)
{
    static const uint64_t nine[9];
    gpuserve_put_params bad[] = {
        {.format = (gpuserve_format)99},
        {.dtype = (gpuserve_dtype)99},
        {.order = (gpuserve_order)99},
        {.rank = 9, .shape = nine},
        {.rank = 1},
    };
    struct mock mock;
    mock_start(&mock, CREATED);
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        bad[i].struct_size = sizeof bad[i];
        assert_int_equal(gpuserve_buffer_put(mock.client, "x", "", 0, &bad[i]),
                         GPUSERVE_ERROR_USAGE);
    }
    assert_int_equal(gpuserve_buffer_put(mock.client, "x", NULL, 1, NULL), GPUSERVE_ERROR_USAGE);
    assert_int_equal(gpuserve_buffer_free(mock.client, "../jobs/1"), GPUSERVE_ERROR_USAGE);
    assert_int_equal(gpuserve_buffer_free(mock.client, "x?y"), GPUSERVE_ERROR_USAGE);
    mock_stop(&mock);
    assert_string_equal(mock.requests[0], "");
}

TEST(bytes_must_fit_the_headers)
{
    static const char *const replies[] = {
        RAW("u8", "2,2") "abc", RAW("u8", "2,2") "abcde",     RAW("u9", "4") "abcd",
        RAW("u8", "-4") "abcd", RAW("f64", "99999999999999"), MOCK_OK "\r\nabcd",
    };
    for (size_t i = 0; i < sizeof replies / sizeof *replies; i++) {
        struct mock mock;
        mock_start(&mock, replies[i], RAW("u8", "2,2") "abcd");
        gpuserve_tensor *tensor;
        assert_int_equal(gpuserve_buffer_get(mock.client, "x", NULL, &tensor),
                         GPUSERVE_ERROR_PROTOCOL);
        assert_null(tensor);

        assert_int_equal(gpuserve_buffer_get(mock.client, "x", NULL, &tensor), GPUSERVE_OK);
        mock_stop(&mock);
        assert_int_equal(gpuserve_tensor_rank(tensor), 2);
        assert_memory_equal(gpuserve_tensor_data(tensor), "abcd", 4);
        gpuserve_tensor_close(tensor);
    }
}

TEST(a_refusal_is_not_written_to_the_file)
{
    int fd = memfd_create("test", 0);
    struct mock mock;
    mock_start(&mock, "HTTP/1.1 404 No\r\n\r\n{\"code\":\"not_found\",\"detail\":\"d\"}",
               RAW("u8", "1") "a");
    assert_int_equal(gpuserve_buffer_get_fd(mock.client, "x", fd, NULL), GPUSERVE_ERROR_NOT_FOUND);
    assert_int_equal(lseek(fd, 0, SEEK_END), 0);
    close(fd);
    assert_int_equal(gpuserve_buffer_get_fd(mock.client, "x", -1, NULL), GPUSERVE_ERROR_FILE);
    mock_stop(&mock);
    assert_contains(mock.requests[0], "GET /v1/buffers/x?format=npy ");
}

TEST(info_zeroes_the_fields_of_a_newer_header)
{
    struct {
        gpuserve_buffer_info known;
        uint64_t newer;
    } info = {.known.struct_size = sizeof info, .newer = 1};
    struct mock mock;
    mock_start(&mock, MOCK_OK "\r\n{\"dtype\":\"f16\",\"shape\":[2,3]}",
               MOCK_OK "\r\n{\"dtype\":\"f16\",\"shape\":[1,1,1,1,1,1,1,1,1]}", MOCK_OK "\r\n[]");
    assert_int_equal(gpuserve_buffer_describe(mock.client, "x", &info.known), GPUSERVE_OK);
    assert_int_equal(info.known.bytes, 12);
    assert_int_equal(info.newer, 0);
    for (int i = 0; i < 2; i++)
        assert_int_equal(gpuserve_buffer_describe(mock.client, "x", &info.known),
                         GPUSERVE_ERROR_PROTOCOL);
    mock_stop(&mock);
}

TEST(info_stays_within_the_struct_of_an_older_header)
{
    gpuserve_buffer_info info = {.struct_size = offsetof(gpuserve_buffer_info, state),
                                 .reserved = 7};
    struct mock mock;
    mock_start(&mock, MOCK_OK "\r\n{\"dtype\":\"u8\",\"shape\":[],\"state\":\"invalid\"}");
    assert_int_equal(gpuserve_buffer_describe(mock.client, "x", &info), GPUSERVE_OK);
    mock_stop(&mock);
    assert_true(info.bytes == 1 && info.state == 0 && info.reserved == 7);
}

static bool keep_info(void *context, const char *name, const gpuserve_buffer_info *info,
                      const char *json)
{
    assert_contains(json, "\"later\":18446744073709551615");
    ((gpuserve_buffer_info *)context)[name[0] - 'a'] = *info;
    return name[0] == 'a';
}

TEST(a_listing_goes_from_page_to_page_until_the_visitor_stops)
{
#define PAGE(name, fields)                                                                         \
    MOCK_OK "\r\n{\"next\":\"" name "\",\"buffers\":[{\"name\":\"" name "\",\"shape\":[3]," fields \
            ",\"later\":18446744073709551615}]}"
    struct mock mock;
    mock_start(&mock, PAGE("a", "\"dtype\":\"f32\",\"state\":\"pending\""),
               PAGE("b", "\"dtype\":\"f8\",\"bytes\":3,\"state\":\"invalid\""));
    gpuserve_buffer_info seen[2] = {0};
    assert_string_equal(gpuserve_client_boot(mock.client), "");
    assert_int_equal(gpuserve_buffer_list(mock.client, keep_info, seen), GPUSERVE_OK);
    assert_string_equal(gpuserve_client_boot(mock.client), "1");
    mock_stop(&mock);
    assert_contains(mock.requests[1], "GET /v1/buffers?after=a ");
    assert_true(seen[0].bytes == 12 && seen[0].state == GPUSERVE_BUFFER_PENDING);
    assert_true(seen[1].bytes == 3 && seen[1].state == GPUSERVE_BUFFER_INVALID);
    assert_int_equal(seen[1].dtype, GPUSERVE_DTYPE_NONE);
}

TEST(a_range_takes_no_other_bytes)
{
#define PART "HTTP/1.1 206 Partial\r\nGpuserve-Boot: 1\r\nConnection: close\r\n\r\n"
    struct mock mock;
    mock_start(&mock, RAW("u8", "2") "ab", PART "abc", PART "ab");
    char data[] = "---";
    for (int i = 0; i < 2; i++)
        assert_int_equal(gpuserve_buffer_get_range(mock.client, "x", 5, data, 2),
                         GPUSERVE_ERROR_PROTOCOL);
    assert_int_equal(gpuserve_buffer_get_range(mock.client, "x", 5, data, 2), GPUSERVE_OK);
    mock_stop(&mock);
    assert_contains(mock.requests[2], "Range: bytes=5-6\r\n");
    assert_string_equal(data, "ab-");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_goes_as_raw_bytes_even_if_it_spells_json),
        cmocka_unit_test(an_upload_carries_its_conditions_and_keeps_the_etag),
        cmocka_unit_test(a_file_goes_from_where_it_stands),
        cmocka_unit_test(bad_arguments_are_not_sent),
        cmocka_unit_test(bytes_must_fit_the_headers),
        cmocka_unit_test(a_refusal_is_not_written_to_the_file),
        cmocka_unit_test(info_zeroes_the_fields_of_a_newer_header),
        cmocka_unit_test(info_stays_within_the_struct_of_an_older_header),
        cmocka_unit_test(a_listing_goes_from_page_to_page_until_the_visitor_stops),
        cmocka_unit_test(a_range_takes_no_other_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
