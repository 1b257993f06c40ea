/* Makes one request on a connection that has been used before, and prints how it ended.
 * Usage: URL NAMESPACE METHOD PATH [JSON] */
#include <gpuserve.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    if (argc < 5)
        return EXIT_FAILURE;
    const gpuserve_client_params params = {
        .struct_size = sizeof params, .url = argv[1], .namespace_name = argv[2]};
    gpuserve_client *client;
    bool connected = gpuserve_client_open(&params, &client) == GPUSERVE_OK &&
                     gpuserve_request(client, "GET", "/healthz", NULL, NULL) == GPUSERVE_OK;
    if (connected) {
        gpuserve_status status = gpuserve_request(client, argv[3], argv[4], argv[5], NULL);
        if (status == GPUSERVE_OK)
            puts("ok");
        else
            printf("%s: %s\n", gpuserve_status_name(status), gpuserve_client_error(client));
    }
    gpuserve_client_close(client);
    return connected ? EXIT_SUCCESS : EXIT_FAILURE;
}
