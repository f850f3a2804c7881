#include <signal.h>

#include "workspace/remote/remote.h"

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    signal(SIGPIPE, SIG_IGN);
    bool for_lfs = argc == 2 && g_str_equal(argv[1], "--lfs");
    bool signs = argc > 3 && g_str_equal(argv[1], "-Y") && g_str_equal(argv[2], "sign");
    if (!for_lfs && !signs && argc != 3) {
        fputs("git runs this program by itself, for the URLs of granted repositories.\n", stderr);
        return 2;
    }
    if (signs     ? remote_sign(argv[argc - 1], &error)
        : for_lfs ? remote_serve_lfs(&error)
                  : remote_serve_git(argv[1], argv[2], &error))
        return 0;
    if (error)
        service_report(error);
    return 1;
}
