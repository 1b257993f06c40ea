/* libmicrohttpd's callbacks, which carry one request to the API and its reply back. The context of
 * exchange_step is the struct api. */
#pragma once

#include <microhttpd.h>

/* For MHD_OPTION_URI_LOG_CALLBACK, the one place where the target is seen before it is decoded. */
void *exchange_note_target(void *context, const char *target, struct MHD_Connection *mhd);

/* The access handler: called for the headers, for each piece of the body, and at its end. */
enum MHD_Result exchange_step(void *context, struct MHD_Connection *mhd, const char *path,
                              const char *method, const char *version, const char *body,
                              size_t *body_size, void **request_context);

/* For MHD_OPTION_NOTIFY_COMPLETED. */
void exchange_end(void *context, struct MHD_Connection *mhd, void **request_context,
                  enum MHD_RequestTerminationCode code);
