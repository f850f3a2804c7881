#include "workspace/sandbox/mounts.h"

#include <errno.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/json.h"
#include "base/path.h"
#include "workspace/protocol/layout.h"
#include "workspace/sandbox/arguments.h"
#include "workspace/sandbox/trust.h"

#define OUR_FOLDER "/opt/thimble"
#define OUR_ETC OUR_FOLDER "/etc"
/* A link that the workspace may replace, to give its own servers names. The gateway goes by its own look-ups. */
#define OWN_HOSTS "/run/thimble/hosts"

enum { RUN_BYTES = 64 << 20, SHARED_MEMORY_BYTES = 1 << 30 };

static const char *const machine_folders[] = {"usr", "bin", "sbin", "lib", "lib32", "lib64", "libx32", NULL};

/* An image supplies every top folder but these. */
static const char *const not_from_images[] = {
    "boot", "dev",  "etc", "home", "lost+found", "media", "mnt",       "opt",
    "proc", "root", "run", "sys",  "tmp",        "var",   "workspace", NULL,
};

/* What tools need from /etc and /var. A list, because their neighbours hold credentials: npmrc, pip.conf, gitconfig,
 * maven/settings.xml, ssl/private. */
static const char *const settings[] = {
    "etc/alternatives",
    "etc/{ld.so.cache,ld.so.conf,ld.so.conf.d}",
    "etc/{os-release,debian_version,lsb-release}",
    "etc/{protocols,services,mime.types}",
    "etc/ssl/{certs,openssl.cnf}",
    "etc/{pki/tls/certs,pki/ca-trust/extracted,crypto-policies}",
    "{etc/fonts,var/cache/fontconfig}",
    "etc/chromium.d",
    "etc/{java-*,maven/m2.conf,maven/logging}",
    "etc/{python3.*,matplotlibrc}",
    "etc/php/*/{cli,mods-available}",
    "etc/{R,ImageMagick-*}",
};

static const struct {
    const char *on_disk;
    const char *inside;
} writable_folders[] = {{"workspace", WORKSPACE_ROOT}, {"home", WORKSPACE_HOME}, {"tmp", "/tmp"}};

/* A --bind folder may not cover any of these. */
static const char *const own_places[] = {
    WORKSPACE_ROOT, WORKSPACE_HOME, OUR_FOLDER, "/tmp", "/etc", "/run", "/proc", "/dev",
};

typedef struct {
    GStrvBuilder *arguments;
    const SandboxKit *kit;
    const SandboxSpec *spec;
    const char *root;   /* the image, or "" */
    GPtrArray *shields; /* see shield_mount_point */
} Mounts;

static bool bind_read_only(Mounts *mounts, const char *source, const char *inside, GError **error)
{
    g_autofree char *real = realpath(source, NULL);
    if (!real) {
        fail_errno(error, errno, "opening %s, which workspaces are set up to see", source);
        return fail_next_step(error, "The operator can restore it, or run `thimble sandbox install` again.");
    }
    if (path_within(mounts->kit->folder, real))
        return fail(error, ERROR_INVALID,
                    "Thimble's state folder lies inside %s, which every workspace could read" NEXT_STEP
                    "The operator can point THIMBLE_STATE_DIR at a folder outside it.",
                    real);
    ADD_ARGUMENTS(mounts->arguments, "--ro-bind", real, inside);
    return true;
}

/* Shows a path of the root at its own place, if it exists. A link stays a link, to be followed inside. */
static bool show(Mounts *mounts, const char *inside, GError **error)
{
    g_autofree char *source = g_strconcat(mounts->root, inside, NULL);
    g_autofree char *target = g_file_read_link(source, NULL);
    if (target)
        ADD_ARGUMENTS(mounts->arguments, "--symlink", target, inside);
    return target || access(source, R_OK) < 0 || bind_read_only(mounts, source, inside, error);
}

static bool show_entries(Mounts *mounts, const char *folder, const char *const *except, GError **error)
{
    g_autofree char *source = g_strconcat(mounts->root, folder, NULL);
    g_autoptr(GDir) entries = g_dir_open(source, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *inside = g_strconcat(folder, name, NULL);
        if (!g_strv_contains(except, name) && !show(mounts, inside, error))
            return false;
    }
    return true;
}

static bool add_image(Mounts *mounts, GError **error)
{
    g_autofree char *usr = g_strconcat(mounts->root, "/usr", NULL);
    if (access(usr, X_OK) < 0) {
        fail_errno(error, errno, "opening the image's %s", usr);
        return fail_next_step(error, "The operator can restore it, or run `thimble sandbox install` again.");
    }
    return show_entries(mounts, "/", not_from_images, error) &&
           show_entries(mounts, "/opt/", (const char *const[]){"thimble", NULL}, error);
}

static bool add_machine(Mounts *mounts, GError **error)
{
    for (const char *const *name = machine_folders; *name; name++) {
        g_autofree char *inside = g_strconcat("/", *name, NULL);
        if (!show(mounts, inside, error))
            return false;
    }
    return true;
}

static bool show_matches(Mounts *mounts, const char *pattern, GError **error)
{
    g_autoptr(GString) full = g_string_new(NULL);
    for (const char *c = mounts->root; *c; c++)
        g_string_append_printf(full, "%s%c", strchr("*?[]{},\\", *c) ? "\\" : "", *c);
    g_string_append_printf(full, "/%s", pattern);
    glob_t found = {0};
    bool ok = true;
    if (glob(full->str, GLOB_BRACE, NULL, &found) == 0)
        for (size_t i = 0; ok && i < found.gl_pathc; i++)
            ok = show(mounts, found.gl_pathv[i] + strlen(mounts->root), error);
    globfree(&found);
    return ok;
}

static bool add_settings(Mounts *mounts, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        if (!show_matches(mounts, settings[i], error))
            return false;
    /* Links, since each mount adds to the time that a start takes. */
    for (const KitFile *file = kit_etc_files; file->name; file++) {
        g_autofree char *target = g_build_filename(OUR_ETC, file->name, NULL);
        g_autofree char *link = g_build_filename("/etc", file->name, NULL);
        ADD_ARGUMENTS(mounts->arguments, "--symlink", g_str_equal(file->name, "hosts") ? OWN_HOSTS : target, link);
    }
    ADD_ARGUMENTS(mounts->arguments, "--symlink", "/proc/self/mounts", "/etc/mtab");
    return true;
}

static void mount_clear(void *mount)
{
    g_free(((SandboxMount *)mount)->source);
}

GArray *sandbox_mounts_new(void)
{
    GArray *mounts = g_array_new(false, false, sizeof(SandboxMount));
    g_array_set_clear_func(mounts, mount_clear);
    return mounts;
}

void sandbox_mounts_add(GArray *mounts, const char *source, const char *inside, bool writable)
{
    SandboxMount mount = {g_strdup(source), inside, writable};
    g_array_append_val(mounts, mount);
}

static void add_our_files(Mounts *mounts)
{
    g_autofree char *programs = kit_path(mounts->kit, KIT_PROGRAMS);
    g_autofree char *etc = kit_path(mounts->kit, KIT_ETC);
    ADD_ARGUMENTS(mounts->arguments, "--ro-bind", programs, WORKSPACE_PROGRAMS, "--ro-bind", etc, OUR_ETC);
    if (mounts->spec->borrowed_objects)
        ADD_ARGUMENTS(mounts->arguments, "--ro-bind", mounts->spec->borrowed_objects, WORKSPACE_BORROWED);
    for (guint i = 0; mounts->spec->mounts && i < mounts->spec->mounts->len; i++) {
        const SandboxMount *mount = &g_array_index(mounts->spec->mounts, SandboxMount, i);
        ADD_ARGUMENTS(mounts->arguments, mount->writable ? "--bind" : "--ro-bind-try", mount->source, mount->inside);
    }
}

static void add_memory_folder(Mounts *mounts, const char *inside, size_t bytes)
{
    g_autofree char *size = g_strdup_printf("%zu", bytes);
    ADD_ARGUMENTS(mounts->arguments, "--size", size, "--tmpfs", inside);
}

static void add_writable(Mounts *mounts)
{
    const SandboxSpec *spec = mounts->spec;
    for (size_t i = 0; i < G_N_ELEMENTS(writable_folders); i++) {
        g_autofree char *source = spec->disk ? g_build_filename(spec->disk, writable_folders[i].on_disk, NULL) : NULL;
        if (source)
            ADD_ARGUMENTS(mounts->arguments, "--bind", source, writable_folders[i].inside);
        else
            add_memory_folder(mounts, writable_folders[i].inside, spec->memory_disk_bytes);
    }
    ADD_ARGUMENTS(mounts->arguments, "--proc", "/proc", "--dev", "/dev");
    add_memory_folder(mounts, "/dev/shm", spec->disk ? SHARED_MEMORY_BYTES : spec->memory_disk_bytes);
    add_memory_folder(mounts, "/run", RUN_BYTES);
    ADD_ARGUMENTS(mounts->arguments, "--dir", "/run/thimble", "--dir", "/run/postgresql", "--dir", "/run/lock");
    ADD_ARGUMENTS(mounts->arguments, "--symlink", OUR_ETC "/hosts", OWN_HOSTS);
    ADD_ARGUMENTS(mounts->arguments, "--symlink", "/run", "/var/run", "--symlink", "/tmp", "/var/tmp");
}

/* Bubblewrap makes mount points while it can still reach the machine's files, and follows links as it does. So the
 * way to a --bind folder must not lead over the disk, where the workspace may have left a link: it gets a file system
 * of its own at its first step. */
static bool shield_mount_point(Mounts *mounts, const char *folder, GError **error)
{
    for (size_t i = 0; mounts->spec->disk && i < G_N_ELEMENTS(writable_folders); i++) {
        const char *rest = path_within(folder, writable_folders[i].inside);
        if (!rest)
            continue;
        g_autofree char *step = g_strndup(rest + 1, strcspn(rest + 1, "/"));
        g_autofree char *inside = g_build_filename(writable_folders[i].inside, step, NULL);
        g_autofree char *on_disk = g_build_filename(mounts->spec->disk, writable_folders[i].on_disk, step, NULL);
        if (g_ptr_array_find_with_equal_func(mounts->shields, inside, g_str_equal, NULL))
            return true;
        struct stat status;
        if (lstat(on_disk, &status) == 0 && !S_ISDIR(status.st_mode) && unlink(on_disk) < 0)
            return fail_errno(error, errno, "making room for %s", folder);
        ADD_ARGUMENTS(mounts->arguments, "--tmpfs", inside);
        g_ptr_array_add(mounts->shields, g_steal_pointer(&inside));
    }
    return true;
}

static bool add_toolchain(Mounts *mounts, const char *given, GError **error)
{
    g_autofree char *folder = g_canonicalize_filename(given, "/");
    for (size_t i = 0; i < G_N_ELEMENTS(own_places); i++) {
        if (!path_within(own_places[i], folder))
            continue;
        return fail(error, ERROR_INVALID,
                    "--bind %s would cover the workspace's own %s" NEXT_STEP
                    "Run `thimble sandbox install` with the toolchain's own folder.",
                    folder, own_places[i]);
    }
    return shield_mount_point(mounts, folder, error) && bind_read_only(mounts, folder, folder, error);
}

/* Shows `source` in the place of a file that workspaces see. A link is left to lead to a file that is covered too. */
static void cover(Mounts *mounts, const char *source, const char *inside)
{
    g_autofree char *outside = g_strconcat(mounts->root, inside, NULL);
    g_autofree char *real = realpath(outside, NULL);
    if (g_strcmp0(real, outside) == 0 && g_file_test(real, G_FILE_TEST_IS_REGULAR))
        ADD_ARGUMENTS(mounts->arguments, "--ro-bind", source, inside);
}

/* No variable names a key store to every Java program, but for those that make each of them print a line. */
static void cover_java_stores(Mounts *mounts, const char *store)
{
    static const char *const shared[] = {"/etc/ssl/certs/java/cacerts", "/etc/ssl/certs/adoptium/cacerts",
                                         "/etc/pki/ca-trust/extracted/java/cacerts"};
    static const char *const own[] = {"lib/security/cacerts", "jre/lib/security/cacerts"};
    for (size_t i = 0; i < G_N_ELEMENTS(shared); i++)
        cover(mounts, store, shared[i]);
    const json_t *toolchains = mounts->spec->installation.toolchains;
    for (size_t i = 0; i < json_array_size(toolchains); i++) {
        const char *home = json_get_text(json_object_get(json_array_get(toolchains, i), "env"), "JAVA_HOME", NULL);
        for (size_t j = 0; home && j < G_N_ELEMENTS(own); j++) {
            g_autofree char *inside = g_build_filename(home, own[j], NULL);
            cover(mounts, store, inside);
        }
    }
}

/* The system's own bundle is covered for programs that run with an empty environment. */
static bool add_trust(Mounts *mounts, GError **error)
{
    g_autofree char *bundle = trust_bundle(mounts->kit, mounts->spec, error);
    if (!bundle)
        return false;
    g_autofree char *store = trust_java_store(bundle);
    ADD_ARGUMENTS(mounts->arguments, "--ro-bind", bundle, SANDBOX_CA_BUNDLE, "--ro-bind", store, SANDBOX_JAVA_STORE);
    ADD_ARGUMENTS(mounts->arguments, "--symlink", OUR_ETC "/" KIT_BROWSER_POLICIES, "/etc/chromium/policies");
    ADD_ARGUMENTS(mounts->arguments, "--symlink", OUR_ETC "/" KIT_BROWSER_POLICIES, "/etc/opt/chrome/policies");
    ADD_ARGUMENTS(mounts->arguments, "--symlink", OUR_ETC "/" KIT_BROWSER_POLICIES,
                  "/etc/opt/chrome_for_testing/policies");
    ADD_ARGUMENTS(mounts->arguments, "--symlink", OUR_ETC "/" KIT_BROWSER_POLICIES, "/etc/opt/edge/policies");
    cover(mounts, bundle, SYSTEM_CA_BUNDLE);
    cover_java_stores(mounts, store);
    return true;
}

bool sandbox_add_mounts(GStrvBuilder *arguments, const SandboxKit *kit, const SandboxSpec *spec, GError **error)
{
    if (!spec->disk && spec->memory_disk_bytes == 0)
        return fail(error, ERROR_INVALID, "a workspace in memory needs a size");
    const char *image = spec->installation.image;
    g_autofree char *root = image ? g_canonicalize_filename(image, "/") : g_strdup("");
    g_autoptr(GPtrArray) shields = g_ptr_array_new_with_free_func(g_free);
    Mounts mounts = {arguments, kit, spec, root, shields};
    if (!(image ? add_image(&mounts, error) : add_machine(&mounts, error)) || !add_settings(&mounts, error))
        return false;
    add_our_files(&mounts);
    add_writable(&mounts);
    const json_t *toolchains = spec->installation.binds;
    for (size_t i = 0; i < json_array_size(toolchains); i++)
        if (!add_toolchain(&mounts, json_string_value(json_array_get(toolchains, i)), error))
            return false;
    if (!add_trust(&mounts, error))
        return false;

    /* These live in memory and have no size limit. */
    for (unsigned i = 0; i < shields->len; i++)
        ADD_ARGUMENTS(arguments, "--remount-ro", shields->pdata[i]);
    ADD_ARGUMENTS(arguments, "--remount-ro", "/dev", "--remount-ro", "/");
    return true;
}
