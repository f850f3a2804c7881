/* What the readers share: one reading of a repository. */
#pragma once
#include <string.h>

#include "base/json.h"
#include "base/regex.h"
#include "base/text.h"
#include "declared/declared.h"

/* Whether the text matches a pattern, which is a string literal. The second ignores case. */
#define MATCHES(text, pattern) g_regex_match(REGEX(pattern, 0), text, 0, NULL)
#define MENTIONS(text, pattern) g_regex_match(REGEX(pattern, G_REGEX_CASELESS), text, 0, NULL)
/* A pattern for whole words, which digits and underscores may touch. */
#define WORD(words) "(?<![a-z])(?:" words ")(?![a-z])"
/* The first group of the first match, or NULL. ^ and $ match at each line. */
#define CAPTURE(text, pattern) capture(REGEX(pattern, G_REGEX_MULTILINE), text, NULL)

/* `text` may be NULL. `line`, if given, gets the line of the group. */
char *capture(const GRegex *regex, const char *text, int *line);

/* An Origin whose file is borrowed. */
typedef struct {
    const char *file;
    int line;
} Place;

Origin origin_of(Place place);

static inline Place place_of(Origin origin)
{
    return (Place){origin.file, origin.line};
}

typedef struct {
    const RepoFiles *files;
    Recipe *recipe;
    GPtrArray *wishes; /* of Wish */
    GTree *texts, *documents, *folders;
    int64_t budget; /* bytes that may still be handled */
} Reader;

void reader_init(Reader *reader, const RepoFiles *files);
void reader_clear(Reader *reader);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reader, reader_clear)

/* Counts work, since files that name each other can multiply it without end. False once there has been too much. */
bool reader_spend(Reader *reader, size_t bytes);

/* A file's text with LF line ends, which the reader owns. NULL if it is missing, or unreadable and now noted. */
const char *reader_text(Reader *reader, const char *path);

/* As RepoFiles' `list`. The reader owns the result. */
const char *const *reader_list(Reader *reader, const char *folder);

/* Whether the folder holds a file or a folder by that name, which may have several parts. */
bool reader_has(Reader *reader, const char *folder, const char *name);

/* The subject as a note holds it. */
char *note_subject(const char *subject);

/* Adds a RecipeNote to a list, unless it is there already or the list is full. */
void note_add(GPtrArray *notes, Place place, const char *subject, const char *reason, bool is_check);

/* `path` as seen from `folder`, from the root. NULL if it leads out of the repository or holds a variable. */
char *path_in_repository(const char *folder, const char *path);
