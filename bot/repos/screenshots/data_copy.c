#include "bot/repos/screenshots/data_copy.h"

#include <unistd.h>

#include "base/fd.h"
#include "bot/repos/state.h"
#include "bot/workspaces/file_reader.h"
#include "bot/workspaces/guest_script.h"

#define WORK_FOLDER "/tmp/thimble-data"
#define ARCHIVE WORK_FOLDER "/data.tar"
#define MAX_DATA_KIB 1048576

enum { MAX_CAVEATS = 10, MAX_NAME = 120, MAX_REASON = 600, QUIT_S = 60 };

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

/* Returns the lines that it printed. */
static GStrv run(Repos *repos, Context *context, const Command *command, GPtrArray *caveats, GError **error)
{
    g_auto(CommandResult) result = {0};
    if (!guest_run_script(repos->workspaces, context->workspace, screenshot_scripts, command, &result, context->wait,
                          error))
        return NULL;
    if (result.status != 0) {
        g_autofree char *said = text_one_line(result.output, MAX_REASON);
        return or_null(fail(error, ERROR_FAILED,
                            "the application's data could not be copied: %s" NEXT_STEP
                            "Fix what that names, or use screenshot.",
                            said));
    }
    GStrv lines = g_strsplit(result.output, "\n", -1);
    for (char **line = lines; *line; line++)
        add_caveat(caveats, *line);
    return lines;
}

static int fetch(Repos *repos, const Context *context, const char *path, size_t limit, GError **error)
{
    g_autoptr(FileReader) reader =
        file_reader_open(repos->workspaces, context->workspace, path, limit, context->wait, error);
    return reader ? file_reader_copy(reader, repos->store, error) : -1;
}

static bool deliver(Repos *repos, const Context *context, const char *path, int fd, GError **error)
{
    lseek(fd, 0, SEEK_SET);
    return guest_copy_in(repos->workspaces, context->workspace, path, fd, context->wait, error);
}

bool data_copy_file(Repos *repos, const Context *from, const Context *to, const char *path, size_t limit,
                    GError **error)
{
    auto_fd int fd = fetch(repos, from, path, limit, error);
    return fd >= 0 && deliver(repos, to, path, fd, error);
}

static void add_each(GStrvBuilder *args, const char *kind, const GPtrArray *paths)
{
    for (guint i = 0; i < paths->len; i++) {
        g_autofree char *arg = g_strconcat(kind, paths->pdata[i], NULL);
        g_strv_builder_add(args, arg);
    }
}

static GStrv list_sources(const DataSources *sources)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, WORK_FOLDER, G_STRINGIFY(MAX_DATA_KIB), NULL);
    add_each(builder, "repo:", sources->repos);
    add_each(builder, "file:", sources->files);
    add_each(builder, "argument:", sources->arguments);
    return g_strv_builder_end(builder);
}

bool data_take(Repos *repos, Context *context, const DataSources *sources, DataCopy *copy, GPtrArray *caveats,
               GError **error)
{
    json_auto_t *quit = workspace_call(repos->workspaces, context->workspace, "browser.quit", NULL, NULL, NULL,
                                       wait_within(context->wait, QUIT_S), error);
    g_auto(GStrv) args = list_sources(sources);
    Command command = {.script = "take_data.sh", .args = (const char *const *)args, .directory = sources->directory};
    g_auto(GStrv) lines = quit ? run(repos, context, &command, caveats, error) : NULL;
    if (!lines)
        return false;
    *copy = (DataCopy){fetch(repos, context, ARCHIVE, (size_t)MAX_DATA_KIB * 1024 * 2, error),
                       g_strv_contains((const char *const *)lines, "packed")};
    /* It would count towards the disk's limit for the rest of the thread. */
    g_autoptr(GBytes) nothing = g_bytes_new(NULL, 0);
    return guest_write_file(repos->workspaces, context->workspace, ARCHIVE, nothing, context->wait,
                            copy->fd < 0 ? NULL : error) &&
           copy->fd >= 0;
}

static bool put(Repos *repos, Context *context, const char *mode, GPtrArray *caveats, GError **error)
{
    Command command = {.script = "put_data.sh", .args = (const char *[]){WORK_FOLDER, mode, NULL}};
    g_auto(GStrv) lines = run(repos, context, &command, caveats, error);
    return lines != NULL;
}

bool data_place(Repos *repos, Context *context, const DataCopy *copy, bool with_data, GPtrArray *caveats,
                GError **error)
{
    return deliver(repos, context, ARCHIVE, copy->fd, error) &&
           put(repos, context, with_data ? "place" : "settings", caveats, error);
}

bool data_restore(Repos *repos, Context *context, GPtrArray *caveats, GError **error)
{
    return put(repos, context, "restore", caveats, error);
}
