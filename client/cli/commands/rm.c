/* gpuctl rm. */
#include "cli/buffers/names.h"

enum outcome cmd_rm(struct cli *cli)
{
    return names_remove(cli, "buffer", 0, gpuserve_buffer_free);
}
