/* The inside of a SandboxKit. */
#pragma once
#include "workspace/sandbox/sandbox.h"

/* In the kit's folder. */
#define KIT_PROGRAMS "bin" /* the guest programs */
#define KIT_ETC "etc"      /* the files of /etc that we write ourselves */
#define KIT_AUTHORITY KIT_ETC "/authority.pem"
#define KIT_GATEWAY "thimble-gateway"
#define KIT_DOWNLOADER "thimble-downloader"
#define KIT_BROWSER_POLICIES "browser" /* within KIT_ETC */
#define KIT_FILTER "filter.bpf"

#define SANDBOX_HOSTNAME "workspace"

struct SandboxKit {
    char *folder;        /* a real path; NULL until prepared */
    GPtrArray *programs; /* open, until they are copied there */
    /* Run through this descriptor, not from a copy, since an AppArmor profile names the original. */
    int launcher_fd;
    char *launcher_path;
    int authority_fd; /* for authority_read. It holds the key, which is never on a disk. */
};

typedef struct {
    const char *name;
    const char *text;
} KitFile;

/* Under /etc: a preload that makes Node report OMP_NUM_THREADS processors. */
#define ETC_NODE_PROCESSORS "node-processors.cjs"

/* What KIT_ETC holds. The last name is NULL. */
extern const KitFile kit_etc_files[];

char *kit_path(const SandboxKit *kit, const char *name);
