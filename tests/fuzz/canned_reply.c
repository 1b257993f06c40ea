/* These definitions hide libcurl's own, whose other functions still serve. */
#define CURL_DISABLE_TYPECHECK
#include "canned_reply.h"

#include <curl/curl.h>
#include <stdarg.h>

#include "fuzz.h"

#undef curl_easy_setopt
#undef curl_easy_getinfo

enum { HTTP_NO_CONTENT = 204 };

static const struct canned_reply *canned;
static curl_write_callback write_body;
static void *write_context;

void canned_reply_set(const struct canned_reply *reply)
{
    canned = reply;
}

CURLcode curl_easy_setopt(CURL *curl, CURLoption option, ...)
{
    (void)curl;
    va_list value;
    va_start(value, option);
    if (option == CURLOPT_WRITEFUNCTION)
        write_body = va_arg(value, curl_write_callback);
    if (option == CURLOPT_WRITEDATA)
        write_context = va_arg(value, void *);
    va_end(value);
    return CURLE_OK;
}

CURLcode curl_easy_getinfo(CURL *curl, CURLINFO info, ...)
{
    (void)curl;
    if (info != CURLINFO_RESPONSE_CODE)
        return CURLE_UNKNOWN_OPTION;
    va_list value;
    va_start(value, info);
    *va_arg(value, long *) = canned->status;
    va_end(value);
    return CURLE_OK;
}

CURLHcode curl_easy_header(CURL *easy, const char *name, size_t index, unsigned origin, int request,
                           struct curl_header **hout)
{
    (void)easy, (void)index, (void)origin, (void)request;
    static struct curl_header header;
    header.value = (char *)(strcmp(name, "Gpuserve-Boot") == 0    ? canned->boot
                            : strcmp(name, "Gpuserve-Dtype") == 0 ? canned->dtype
                            : strcmp(name, "Gpuserve-Shape") == 0 ? canned->shape
                                                                  : NULL);
    *hout = &header;
    return header.value ? CURLHE_OK : CURLHE_MISSING;
}

CURLcode curl_easy_perform(CURL *curl)
{
    (void)curl;
    if (canned->status == HTTP_NO_CONTENT) /* libcurl reads no body after that. */
        return CURLE_OK;
    for (size_t done = 0, size; done < canned->size; done += size) {
        size = canned->size - done < canned->piece ? canned->size - done : canned->piece;
        char *piece = fuzz_copy(canned->body + done, size);
        size_t taken = write_body(piece, 1, size, write_context);
        free(piece);
        if (taken != size)
            return CURLE_WRITE_ERROR;
    }
    return CURLE_OK;
}
