#include "bot/repos/screenshots/data_copy.h"

#include <unistd.h>

#include "base/fd.h"
#include "bot/repos/state.h"
#include "bot/workspaces/file_reader.h"
#include "bot/workspaces/guest_script.h"

#define WORK_FOLDER "/tmp/thimble-data"
#define ARCHIVE WORK_FOLDER "/data.tar"
#define MAX_DATA_KIB 1048576

enum { MAX_CAVEATS = 10, MAX_NAME = 120, MAX_REASON = 600 };

extern const EmbeddedFile screenshot_scripts[];

/* By the word with which a script begins its line. The name goes between the two parts. */
static const struct {
    const char *kind, *start, *end;
} sentences[] = {
    {"file ", "Both sides used the working tree's ", "."},
    {"outside ", "The data was shared: both sides are set to use the database at ", "."},
    {"uncopied ", "The data of ", " was not copied, so the left side has its own."},
    {"large ", "The ", " is over 1 GiB and was not copied, so the left side has its own."},
    {"rewritten ", "The base's server wrote to its copy of ", " as it started, so the data may differ."},
};

static void add_caveat(GPtrArray *caveats, const char *line)
{
    for (size_t i = 0; i < G_N_ELEMENTS(sentences) && caveats->len < MAX_CAVEATS; i++) {
        if (!g_str_has_prefix(line, sentences[i].kind))
            continue;
        g_autofree char *name = post_format_code(line + strlen(sentences[i].kind), MAX_NAME);
        g_ptr_array_add(caveats, g_strconcat(sentences[i].start, name, sentences[i].end, NULL));
    }
}

static bool run(Repos *repos, Context *context, const Command *command, GPtrArray *caveats, GError **error)
{
    g_auto(CommandResult) result = {0};
    if (!guest_run_script(repos->workspaces, context->workspace, screenshot_scripts, command, &result, context->wait,
                          error))
        return false;
    if (result.status != 0) {
        g_autofree char *said = text_one_line(result.output, MAX_REASON);
        return fail(
            error, ERROR_FAILED,
            "the application's data could not be copied: %s" NEXT_STEP "Fix what that names, or use screenshot.", said);
    }
    g_auto(GStrv) lines = g_strsplit(result.output, "\n", -1);
    for (char **line = lines; *line; line++)
        add_caveat(caveats, *line);
    return true;
}

static int fetch(Repos *repos, const Context *context, const char *path, size_t limit, GError **error)
{
    g_autoptr(FileReader) reader =
        file_reader_open(repos->workspaces, context->workspace, path, limit, context->wait, error);
    int fd = reader ? file_reader_copy(reader, repos->store, error) : -1;
    if (fd >= 0)
        lseek(fd, 0, SEEK_SET);
    return fd;
}

bool data_copy_file(Repos *repos, const Context *from, const Context *to, const char *path, size_t limit,
                    GError **error)
{
    auto_fd int fd = fetch(repos, from, path, limit, error);
    return fd >= 0 && guest_copy_in(repos->workspaces, to->workspace, path, fd, to->wait, error);
}

static void add_each(GStrvBuilder *args, const char *kind, const GPtrArray *paths)
{
    for (guint i = 0; i < paths->len; i++) {
        g_autofree char *arg = g_strconcat(kind, paths->pdata[i], NULL);
        g_strv_builder_add(args, arg);
    }
}

int data_take(Repos *repos, Context *context, const DataSources *sources, GPtrArray *caveats, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, WORK_FOLDER, G_STRINGIFY(MAX_DATA_KIB), NULL);
    add_each(builder, "repo:", sources->repos);
    add_each(builder, "file:", sources->files);
    add_each(builder, "argument:", sources->arguments);
    g_auto(GStrv) args = g_strv_builder_end(builder);
    Command command = {.script = "take_data.sh", .args = (const char *const *)args, .directory = sources->directory};
    if (!run(repos, context, &command, caveats, error))
        return -1;
    auto_fd int fd = fetch(repos, context, ARCHIVE, (size_t)MAX_DATA_KIB * 1024 * 2, error);
    /* It would count towards the disk's limit for the rest of the thread. */
    g_autoptr(GBytes) nothing = g_bytes_new(NULL, 0);
    bool emptied =
        guest_write_file(repos->workspaces, context->workspace, ARCHIVE, nothing, context->wait, fd < 0 ? NULL : error);
    return emptied ? fd_steal(&fd) : -1;
}

bool data_place(Repos *repos, Context *context, int copy, GPtrArray *caveats, GError **error)
{
    Command command = {.script = "put_data.sh", .args = (const char *[]){WORK_FOLDER, "place", NULL}};
    return guest_copy_in(repos->workspaces, context->workspace, ARCHIVE, copy, context->wait, error) &&
           run(repos, context, &command, caveats, error);
}

bool data_restore(Repos *repos, Context *context, GPtrArray *caveats, GError **error)
{
    Command command = {.script = "put_data.sh", .args = (const char *[]){WORK_FOLDER, "restore", NULL}};
    return run(repos, context, &command, caveats, error);
}
