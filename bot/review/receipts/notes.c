#include "bot/review/receipts/notes.h"

#include "base/json.h"

Notes notes_find(const Change *change)
{
    Notes notes = {json_array(), json_array(), json_array()};
    for (guint i = 0; i < change->files->len; i++) {
        const ChangedFile *file = change_file(change, i);
        if (changed_file_is_about_check(file))
            json_array_append_new(notes.check, json_text(file->old ?: file->new));
        if (changed_file_loses_tests(file))
            json_array_append_new(notes.deleted, json_text(file->old));
        if (changed_file_skips_tests(file))
            json_array_append_new(notes.skipped, json_text(file->new));
    }
    return notes;
}

void notes_clear(Notes *notes)
{
    json_decref(notes->check);
    json_decref(notes->deleted);
    json_decref(notes->skipped);
}
