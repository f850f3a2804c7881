#include <inttypes.h>

#include "base/json.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/output.h"

static void print_note(const json_t *note)
{
    g_autofree char *saved = text_time(json_get_int(note, "saved_ms", 0));
    g_autofree char *edited = text_time(json_get_int(note, "edited_ms", 0));
    output_line(stdout, "Note %" PRId64 " on %s, for the agent %s: saved by %s at %s", json_get_int(note, "id", 0),
                json_get_text(note, "repo", ""), json_get_text(note, "agent", ""),
                json_get_text(note, "saved_by_name", ""), saved);
    if (json_get_text(note, "edited_by", NULL))
        output_line(stdout, "  Edited by %s at %s", json_get_text(note, "edited_by_name", ""), edited);
    if (json_get_bool(note, "only_if_private", false))
        output_line(stdout, "  Shown only while the repository is private, until an admin edits it");
    output_line(stdout, "  %s", json_get_text(note, "text", ""));
}

static void print_notes(const json_t *notes)
{
    if (json_array_size(notes) == 0)
        output_line(stdout, "There are no notes. In a thread, ask Thimble to remember something.");
    for (size_t i = 0; i < json_array_size(notes); i++)
        print_note(json_array_get(notes, i));
}

static void print_removed(const json_t *note)
{
    output_line(stdout, "Deleted note %" PRId64 ", which said: %s", json_get_int(note, "id", 0),
                json_get_text(note, "text", ""));
}

const CliCommand memory_commands[] = {
    {"memory list", OPERANDS({"repo", OPERAND_OPTIONAL, "OWNER/NAME"}),
     "list the notes that agents keep on repositories", OPTIONS({"agent", OPTION_TEXT, "NAME", "of this agent only"}),
     .route = "memory.list", .print = print_notes},
    {"memory edit", OPERANDS({"id", OPERAND_REQUIRED, "NUMBER"}, {"text", OPERAND_REST, "TEXT"}),
     "change what a note says", .route = "memory.edit", .print = print_note},
    {"memory remove", OPERANDS({"id", OPERAND_REQUIRED, "NUMBER"}), "delete a note", .route = "memory.remove",
     .print = print_removed},
    {0},
};
