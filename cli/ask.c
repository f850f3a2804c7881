/* A thread in the terminal. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/store/files.h"
#include "bot/store/posts.h"
#include "cli/cli.h"
#include "cli/environment.h"
#include "cli/output.h"

static json_t *upload_files(Cli *cli, GError **error)
{
    const json_t *paths = json_object_get(cli->args, "file");
    json_auto_t *files = json_array();
    for (size_t i = 0; i < json_array_size(paths); i++) {
        json_auto_t *args = json_pack("{s:O}", "name", json_array_get(paths, i));
        g_autoptr(GBytes) content = file_read(json_get_text(args, "name", ""), FILES_MAX_BYTES, error);
        if (!content || json_array_append_new(files, cli_call_bytes(cli, "file.add", args, content, NULL, error)) < 0)
            return NULL;
    }
    return json_steal(&files);
}

static const char *out_folder(Cli *cli, GError **error)
{
    if (!json_object_get(cli->args, "out")) {
        g_autofree char *made = g_dir_make_tmp("thimble-XXXXXX", error);
        json_object_set_new(cli->args, "out", json_text(made));
    }
    return json_get_text(cli->args, "out", NULL);
}

/* Never over an existing file: the name is the workspace's choice, and the folder may hold the user's own. */
static char *unused_path(const char *folder, const char *name)
{
    char *path = g_build_filename(folder, name, NULL);
    for (int n = 2; g_file_test(path, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK); n++) {
        g_autofree char *numbered = text_numbered_name(name, n);
        g_free(path);
        path = g_build_filename(folder, numbered, NULL);
    }
    return path;
}

static bool save_file(Cli *cli, json_t *file, GError **error)
{
    g_autoptr(GBytes) content = NULL;
    json_auto_t *found = cli_call_bytes(cli, "file.get", file, NULL, &content, error);
    const char *folder = found ? out_folder(cli, error) : NULL;
    if (!folder)
        return false;
    g_autofree char *path = unused_path(folder, json_get_text(file, "name", "file"));
    json_object_set_new(file, "path", json_text(path));
    return file_write(path, g_bytes_get_data(content, NULL), g_bytes_get_size(content), 0644, error);
}

/* In reverse video, which no post can ask for: output_line takes control characters out. */
static void show_own_line(const char *line)
{
    bool styled = isatty(STDOUT_FILENO);
    fputs(styled ? "\033[7m" : "", stdout);
    output_line(stdout, "== %s", line);
    fputs(styled ? "\033[0m" : "", stdout);
    fflush(stdout);
}

static bool show_post(Cli *cli, json_t *post, GError **error)
{
    json_t *files = json_object_get(post, "files");
    for (size_t i = 0; i < json_array_size(files); i++)
        if (!save_file(cli, json_array_get(files, i), error))
            return false;
    if (cli->json)
        return true;
    if (g_str_has_prefix(json_get_text(post, "key", ""), POST_RECEIPT))
        show_own_line(POST_RECEIPT_SEAL);
    if (*json_get_text(post, "text", ""))
        output_line(stdout, "%s", json_get_text(post, "text", ""));
    if (json_get_text(post, "record", NULL))
        show_own_line(json_get_text(post, "record", ""));
    for (size_t i = 0; i < json_array_size(files); i++)
        output_line(stdout, "Saved %s", json_get_text(json_array_get(files, i), "path", ""));
    const json_t *buttons = json_object_get(post, "buttons");
    for (size_t i = 0; i < json_array_size(buttons); i++)
        output_line(stdout, "%s: send `%s`", json_get_text(json_array_get(buttons, i), "label", ""),
                    json_get_text(json_array_get(buttons, i), "command", ""));
    return true;
}

/* One line that the next one overwrites, for a person watching. NULL clears it. */
static void show_progress(const json_t *progress)
{
    if (!isatty(STDERR_FILENO))
        return;
    g_autofree char *whole =
        g_strjoin(": ", json_get_text(progress, "step", ""), json_get_text(progress, "detail", NULL), NULL);
    g_autofree char *line = text_one_line(whole, 76);
    g_autofree char *ascii = g_str_to_ascii(line, "C");
    fprintf(stderr, "\r\033[K\033[2m%s\033[0m", ascii);
}

static bool follow(Cli *cli, json_t *cursor, json_t *posts, GError **error)
{
    while (!json_get_text(cursor, "outcome", NULL)) {
        json_auto_t *update = cli_call(cli, "thread.follow", cursor, error);
        show_progress(NULL);
        if (!update)
            return fail_next_step(error, "The message is stored. Once Thimble runs again, it goes on with it.");
        const json_t *new_posts = json_object_get(update, "posts");
        for (size_t i = 0; i < json_array_size(new_posts); i++) {
            json_t *post = json_array_get(new_posts, i);
            if (!show_post(cli, post, error))
                return false;
            json_object_set(cursor, "after", json_object_get(post, "id"));
            json_array_append(posts, post);
        }
        json_object_set(cursor, "outcome", json_object_get(update, "outcome"));
        json_object_set(cursor, "progress", json_object_get(update, "progress"));
        if (!json_get_text(cursor, "outcome", NULL))
            show_progress(json_object_get(update, "progress"));
    }
    return true;
}

static bool ask(Cli *cli, GError **error)
{
    const char *out = json_get_text(cli->args, "out", NULL);
    if (out && g_mkdir_with_parents(out, 0755) < 0)
        return fail_errno(error, errno, "making %s", out);
    json_auto_t *files = upload_files(cli, error);
    if (!files)
        return false;
    json_auto_t *message =
        json_pack("{s:O*, s:O*, s:O, s:O, s:o}", "agent", json_object_get(cli->args, "agent"), "thread",
                  json_object_get(cli->args, "thread"), "text", json_object_get(cli->args, "text"), "files", files,
                  "name", json_text(environment_user_name()));
    json_auto_t *cursor = cli_call(cli, "thread.send", message, error);
    json_auto_t *posts = json_array();
    if (!cursor || json_object_set_new(cursor, "progress", json_null()) < 0 || !follow(cli, cursor, posts, error))
        return false;

    cli->status = g_str_equal(json_get_text(cursor, "outcome", ""), "done") ? EXIT_SUCCESS : EXIT_FAILURE;
    json_auto_t *report =
        json_pack("{s:O, s:O, s:O, s:O}", "thread", json_object_get(cursor, "thread"), "name",
                  json_object_get(cursor, "name"), "outcome", json_object_get(cursor, "outcome"), "posts", posts);
    if (cli->json)
        output_json(report);
    else if (!json_object_get(cli->args, "thread"))
        output_line(stderr, "To reply: thimble ask --thread %s TEXT", json_get_text(cursor, "name", ""));
    return true;
}

const CliCommand ask_commands[] = {
    {"ask", OPERANDS({"text", OPERAND_REST, "TEXT"}), "send one message and print the replies",
     OPTIONS({"thread", OPTION_TEXT, "NAME", "begin or continue this thread"},
             {"agent", OPTION_TEXT, "NAME", "the agent of a new thread"},
             {"file", OPTION_LIST, "FILE", "attach a file"},
             {"out", OPTION_TEXT, "DIR", "save posted files here, not in a temporary folder"}),
     .run = ask},
    {0},
};
