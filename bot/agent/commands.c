#include "bot/agent/commands.h"

#include <string.h>

#include "base/dialect.h"
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/agent/instant.h"
#include "bot/conversation/posts.h"
#include "bot/conversation/proposals.h"
#include "bot/policy/authorize.h"
#include "bot/repos/repos.h"
#include "bot/review/pulls/review.h"
#include "bot/tools/mcp.h"

static json_t *approve_then_push(Tools *tools, Turn *turn, const char *commit, GError **error)
{
    Context context = turn_context(turn);
    return repos_approve(tools->repos, &context, APPROVE_COMMIT, commit, error);
}

static json_t *approve_then_open(Tools *tools, Turn *turn, const char *id, GError **error)
{
    Context context = turn_context(turn);
    return repos_approve(tools->repos, &context, APPROVE_PULL, id, error);
}

static json_t *approve_then_post(Tools *tools, Turn *turn, const char *id, GError **error)
{
    g_autoptr(ProposalRow) review =
        authorize(tools->config, error, ACTION_APPROVE_PUBLIC, .principal = turn->requester.id)
            ? proposal_claim_in_turn(tools->store, turn, REVIEW_PROPOSAL, id, error)
            : NULL;
    return review ? json_incref(review->content) : NULL;
}

/* The repository may be left out. */
static json_t *read_continue(Tools *tools G_GNUC_UNUSED, Turn *turn G_GNUC_UNUSED, const char *typed, GError **error)
{
    g_auto(GStrv) parts = g_regex_split_simple("\\A(?:(\\S+)\\s+)?(\\S+)\\z", typed, 0, 0);
    if (g_strv_length(parts) > 2)
        return json_pack("{s:s, s:s, s:b}", "repo", parts[1], "ref", parts[2], "continue", true);
    return or_null(fail(error, ERROR_INVALID,
                        "!continue takes a link or a branch" NEXT_STEP
                        "Write it as `!continue [OWNER/NAME] LINK|BRANCH`."));
}

static json_t *read_edit(Tools *tools G_GNUC_UNUSED, Turn *turn G_GNUC_UNUSED, const char *typed, GError **error)
{
    g_auto(GStrv) parts = g_regex_split_simple("\\A(\\S+)\\s(.+?) =>(?: (.*))?\\z", typed, G_REGEX_DOTALL, 0);
    if (g_strv_length(parts) > 3)
        return json_pack("{s:s, s:s, s:s}", "path", parts[1], "old", parts[2], "new", parts[3]);
    return or_null(fail(error, ERROR_INVALID,
                        "!edit needs a path, the old text, \" => \" and the new text" NEXT_STEP
                        "Write it as `!edit PATH OLD => NEW`."));
}

static json_t *read_address(Tools *tools G_GNUC_UNUSED, Turn *turn G_GNUC_UNUSED, const char *typed, GError **error)
{
    g_auto(GStrv) parts = g_regex_split_simple("\\A(\\S+)(?:\\s+([0-9]{1,6}))?\\z", typed, 0, 0);
    if (g_strv_length(parts) < 3)
        return or_null(fail(error, ERROR_INVALID, "!web needs one address" NEXT_STEP "Write it as `!web URL [PART]`."));
    return json_pack("{s:s, s:o*}", "url", parts[1], "part",
                     *parts[2] ? json_integer(g_ascii_strtoll(parts[2], NULL, 10)) : NULL);
}

static const DirectCommand commands[] = {
    {"stop", "stop", "stop the work in this thread", .bare = true, .answer = instant_stop},
    {"status", "status", "show what this thread is doing, has pushed and has cost", .bare = true,
     .answer = instant_status},
    {"help", "help", "list the commands", .bare = true, .answer = instant_help},
    {"login", "login", "get a link to the admin page, in a direct message only", .bare = true, .answer = instant_login},
    {"repo", "!repo OWNER/NAME [BRANCH]", "open a repository, which the commands below then use", .required = true,
     .tool = "open_repo", .parameters = {"repo", "ref"}},
    {"continue", "!continue [OWNER/NAME] LINK|BRANCH",
     "work on someone's pull request or branch; each push waits for approval", .required = true, .tool = "open_repo",
     .arguments = read_continue},
    {"branches", "!branches [OWNER/NAME]", "list the branches", .tool = "list_branches", .parameters = {"repo"},
     .verbatim = true},
    {"files", "!files [PATH]", "list the files in a folder", .tool = "list_files", .parameters = {"path"},
     .verbatim = true},
    {"read", "!read PATH", "show a file", .required = true, .tool = "read_file", .parameters = {"path"},
     .verbatim = true},
    {"search", "!search PATTERN", "find the lines that match a regular expression", .required = true, .tool = "search",
     .parameters = {"pattern"}, .is_code = true, .verbatim = true},
    {"log", "!log [PATH]", "list the latest commits", .tool = "git_log", .parameters = {"path"}, .verbatim = true},
    {"edit", "!edit PATH OLD => NEW", "replace the text OLD with NEW in a file", .required = true, .tool = "edit_file",
     .is_code = true, .arguments = read_edit},
    {"run", "!run COMMAND", "run a shell command", .required = true, .tool = "bash", .parameters = {"command"},
     .is_code = true, .verbatim = true},
    {"setup", "!setup", "install the dependencies again", .tool = "setup", .verbatim = true},
    {"test", "!test", "run the tests, lint and type checks", .tool = "test", .verbatim = true},
    {"dev", "!dev", "start the dev server", .tool = "dev_server", .verbatim = true},
    {"jobs", "!jobs", "list what runs in the background", .tool = "jobs", .verbatim = true},
    {"shot", "!shot [URL]", "post a screenshot of the app", .tool = "screenshot", .parameters = {"url"}},
    {"compare", "!compare [URL]", "post screenshots from before and after the change, side by side", .tool = "compare",
     .parameters = {"url"}},
    {"push", "!push [MESSAGE]", "commit, and push this thread's branch", .tool = "push", .parameters = {"message"}},
    {"pr", "!pr TITLE", "open a draft pull request", .required = true, .tool = "open_pull_request",
     .parameters = {"title"}},
    {"receipt", "!receipt", "check the last push again, in a clean workspace", .tool = "repeat_receipt"},
    {"review", "!review LINK [TEXT]", "check a pull request, and post its receipt there as a review", .required = true,
     .tool = "review_pull_request", .parameters = {"link", "body"}},
    {"ready", "!ready [OWNER/NAME#NUMBER]", "mark the pull request as ready for review", .tool = "ready_for_review",
     .parameters = {"pull"}},
    {"mcp", "!mcp", "list the MCP servers' tools that I can use here, and which wait for a click",
     .tool = "list_mcp_tools"},
    {"call", "!call ID", "run an MCP call that waits for a person", .unlisted = true, .required = true,
     .tool = "call_approved_mcp_tool", .arguments = mcp_claim_call, .done = "The call was made."},
    {"memory", "!memory [OWNER/NAME]", "list my notes on a repository; to add one, ask me to remember it",
     .tool = "list_notes", .parameters = {"repo"}},
    {"web", "!web URL [PART]", "show a web page as text", .required = true, .tool = "read_web",
     .arguments = read_address},
    {"remember", "!remember ID", "save a proposed note", .unlisted = true, .required = true,
     .answer = instant_remember},
    {"promote", "!promote NUMBER", "have the model offer a note for AGENTS.md, as a pull request", .unlisted = true,
     .required = true, .answer = instant_promote},
    {"schedules", "!schedules",
     "list this channel's schedules and alerts; for a new one, ask for \"every Monday, ...\"",
     .answer = instant_schedules},
    {"schedule", "!schedule ID", "for admins: accept a proposed schedule", .unlisted = true, .required = true,
     .answer = instant_schedule},
    {"approve", "!approve COMMIT", "approve a commit that waits for a person, and push it", .unlisted = true,
     .required = true, .tool = "push_approved", .arguments = approve_then_push},
    {"publish", "!publish ID", "for admins: send a pull request's text that waits for approval", .unlisted = true,
     .required = true, .tool = "open_pull_request", .arguments = approve_then_open},
    {REVIEW_PROPOSAL, "!post ID", "for admins: send a review that waits for approval", .unlisted = true,
     .required = true, .tool = "post_approved_review", .arguments = approve_then_post},
    {"show", "!show PICTURE ...", "let a public pull request show those pictures", .unlisted = true, .required = true,
     .tool = "show_pictures", .parameters = {"ids"}},
    {"allow", "!allow HOST[:PORT] ...", "for admins: allow downloads from those hosts", .unlisted = true,
     .required = true, .answer = instant_allow},
    {"channel", "!channel", "for admins: let the agent's grants hold in this channel", .unlisted = true,
     .answer = instant_channel},
    {"recipe", "!recipe ID", "for admins: save a proposed recipe", .unlisted = true, .required = true,
     .answer = instant_recipe},
    {"decline", "!decline ID", "refuse what the model waits to do, and let it go on without", .unlisted = true,
     .required = true, .answer = instant_decline},
    {"accept", "!accept DIGEST", "for admins: accept a drafted skill", .unlisted = true, .required = true,
     .answer = instant_accept},
};

#define HARD_SPACE "\u00a0"

static const char *skip_space(const char *text)
{
    while (g_ascii_isspace(*text) || g_str_has_prefix(text, HARD_SPACE))
        text = g_utf8_next_char(text);
    return text;
}

/* The text inside a code span or fence that makes up the whole of `text`, else `text`. */
static char *unfenced(const char *text)
{
    g_autofree char *whole = g_strchomp(g_strdup(skip_space(text)));
    size_t length = strlen(whole);
    size_t ticks = strspn(whole, "`");
    g_autofree char *fence = g_strndup(whole, ticks);
    if (ticks == 0 || length <= 2 * ticks || strstr(whole + ticks, fence) != whole + length - ticks)
        return g_steal_pointer(&whole);
    whole[length - ticks] = '\0';
    const char *inner = whole + ticks;
    static const char *const languages[] = {"sh\n", "bash\n", "shell\n", "console\n"};
    for (size_t i = 0; ticks >= 3 && inner == whole + ticks && i < G_N_ELEMENTS(languages); i++)
        if (g_str_has_prefix(inner, languages[i]))
            inner += strlen(languages[i]);
    return g_strchomp(g_strdup(skip_space(inner)));
}

bool command_parse(const char *text, const DirectCommand **command, char **argument)
{
    g_autofree char *plain = unfenced(text);
    bool marked = plain[0] == '!';
    const char *word = plain + marked;
    size_t length = 0;
    while (g_ascii_isalpha(word[length]))
        length++;
    const char *rest = word + length;
    bool alone = rest[strspn(rest, ".!? ")] == '\0';

    *command = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (strlen(commands[i].name) == length && g_ascii_strncasecmp(commands[i].name, word, length) == 0)
            *command = &commands[i];
    bool separated = alone || skip_space(rest) != rest || *rest == '`';
    if (length == 0 || !separated || (!marked && !(*command && (*command)->bare && alone))) {
        *command = NULL;
        return false;
    }
    if (argument)
        *argument = *command && (*command)->bare ? g_strdup("") : unfenced(rest);
    return true;
}

char *command_straighten(const char *typed)
{
    GString *straight = g_string_new(NULL);
    gunichar open_quote = 0;
    for (const char *c = typed; *c; c = g_utf8_next_char(c)) {
        gunichar character = g_utf8_get_char(c);
        bool starts_word = straight->len == 0 || straight->str[straight->len - 1] == ' ';
        /* Between straight quotes the client changed nothing, so whatever is curly there was meant. */
        if (character == '\'' || character == '"')
            open_quote = open_quote == 0 ? character : open_quote == character ? 0 : open_quote;
        if (open_quote)
            g_string_append_unichar(straight, character);
        else if (character == U'‘' || character == U'’')
            g_string_append_c(straight, '\'');
        else if (character == U'“' || character == U'”' || character == U'„')
            g_string_append_c(straight, '"');
        else if (character == U'\u00a0')
            g_string_append_c(straight, ' ');
        else if ((character == U'—' || character == U'–') && starts_word && g_ascii_isalpha(*g_utf8_next_char(c)))
            g_string_append(straight, "--");
        else
            g_string_append_unichar(straight, character);
    }
    return g_string_free(straight, FALSE);
}

const DirectCommand *command_at(size_t index)
{
    return index < G_N_ELEMENTS(commands) ? &commands[index] : NULL;
}

char *commands_help(void)
{
    GString *help = g_string_new(dialect_text(
        "Tell me what you need in plain words, such as \"fix the failing test and open a pull request\", and reply in "
        "the thread to go on. I work on a branch of my own, and I never merge.\n\n"
        "You can also write `@thimble` in an issue or a pull request of a repository that you and I may write to, and "
        "I "
        "answer there.\n\n"
        "These commands do exactly what they say, without the AI model:\n"));
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (!commands[i].unlisted)
            g_string_append_printf(help, "\n- `%s`: %s", commands[i].usage, dialect_text(commands[i].help));
    return g_string_free(help, FALSE);
}

static json_t *build_arguments(Tools *tools, Turn *turn, const DirectCommand *command, const char *typed,
                               GError **error)
{
    if (command->required ? !*typed : *typed && !command->parameters[0])
        return or_null(fail(error, ERROR_INVALID, "!%s %s" NEXT_STEP "Write it as `%s`.", command->name,
                            *typed ? "takes nothing after it" : "needs more", command->usage));
    bool straighten = command->is_code && g_str_equal(turn->thread->surface, "slack");
    g_autofree char *argument = straighten ? command_straighten(typed) : g_strdup(typed);
    if (command->arguments)
        return command->arguments(tools, turn, argument, error);
    json_t *args = json_object();
    char *second = command->parameters[1] ? strpbrk(argument, " \n") : NULL;
    if (second) {
        json_object_set_new(args, command->parameters[1], json_text(skip_space(second)));
        *second = '\0';
    }
    if (*argument)
        json_object_set_new(args, command->parameters[0], json_text(argument));
    return args;
}

static char *format_answer(const DirectCommand *command, const StepResult *result)
{
    const GError *refusal = result->refusal;
    const char *output = result->output;
    g_autofree char *notices = g_strchomp(g_strdup(result->notices));
    g_autofree char *shown = command->verbatim && *output ? text_code_block(output) : g_strchomp(g_strdup(output));
    g_autofree char *ending = refusal                         ? post_format_refusal(refusal)
                              : command->verbatim && !*output ? g_strdup("Done, with no output.")
                                                              : NULL;
    const char *parts[] = {notices, shown, ending};
    GString *answer = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (!text_is_empty(parts[i]))
            g_string_append_printf(answer, "%s%s", answer->len ? "\n\n" : "", parts[i]);
    return g_string_free(answer, FALSE);
}

char *command_run(Tools *tools, Turn *turn, const char *text, bool *failed, char **for_model, GError **error)
{
    const DirectCommand *command = NULL;
    g_autofree char *argument = NULL;
    if (!command_parse(text, &command, &argument) || !command || !command->tool) {
        g_autofree char *word = g_strndup(text, strcspn(text, " \n"));
        return or_null(fail(error, ERROR_INVALID,
                            "there is no command %.40s" NEXT_STEP
                            "Say `help` for the list, or leave out the \"!\" to ask in plain words.",
                            word));
    }
    json_auto_t *args = build_arguments(tools, turn, command, argument, error);
    g_autoptr(StepResult) result = args ? tool_run(tools, turn, "direct", command->tool, args, true, error) : NULL;
    if (!result)
        return NULL;
    *failed = result->failed;
    if (!command->done)
        return format_answer(command, result);
    *for_model = step_result_text(result);
    return result->refusal ? post_format_refusal(result->refusal)
                           : g_strconcat(command->done, result->failed ? " It reported a failure." : "", NULL);
}
