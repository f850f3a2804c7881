#include "bot/triggers/alerts/fingerprint.h"

#include <string.h>

#include "base/regex.h"

enum { SHORT_WORD = 4, MIN_HEX_ID = 7, MIN_DIGIT_RUNS = 3 };

/* Words that come with a number or a time, or say how often it has been seen. Without a plural's "s". */
static bool is_passing_word(const char *word)
{
    return g_regex_match(
        REGEX("\\A(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
              "|oct(?:ober)?|(?:nov|dec)(?:ember)?|(?:mon|tues?|wed(?:nes)?|thur?s?|fri|sat(?:ur)?|sun)(?:day)?"
              "|[ap]m|utc|gmt|[cemp][sd]t|[cew]es?t|[bij]st|ae[sd]t|[mnu]?|sec(?:ond)?|min(?:ute)?|h(?:ou)?r|day|week|"
              "month|[kmgt]i?b"
              "|ago|just|now|today|yesterday|an?|few|new|ongoing|escalating|re)\\z",
              G_REGEX_RAW),
        word, 0, NULL);
}

/* An id, and not a name with a digit in it such as Utf8Error or s3. */
static bool is_id(const char *word)
{
    size_t length = strlen(word), runs = 0;
    for (size_t i = 0; i < length; i++)
        runs += g_ascii_isdigit(word[i]) && (i == 0 || !g_ascii_isdigit(word[i - 1]));
    bool is_hex = strspn(word, G_CSET_DIGITS "abcdefABCDEF") == length;
    bool is_upper = strspn(word, G_CSET_DIGITS G_CSET_A_2_Z) == length;
    return g_ascii_isdigit(*word) || runs >= MIN_DIGIT_RUNS ||
           (is_hex && length >= (runs > 0 ? SHORT_WORD : MIN_HEX_ID)) || (is_upper && runs > 0 && length > SHORT_WORD);
}

static void add_word(GTree *words, const char *word)
{
    if (is_id(word))
        return;
    g_autoptr(GString) letters = g_string_new(NULL);
    for (const char *c = word; *c; c++)
        if (!g_ascii_isdigit(*c))
            g_string_append_c(letters, g_ascii_tolower(*c));
    g_string_truncate(letters, letters->len - g_str_has_suffix(letters->str, "s"));
    if (!is_passing_word(letters->str))
        g_tree_insert(words, g_strdup(letters->str), NULL);
}

static void add_words(GTree *words, const char *text, size_t length)
{
    /* Each of the first kinds is an id as a whole: an address, an e-mail address, a UUID, the name of a Kubernetes pod
     * after its deployment's, and a prefixed id such as cus_9xKq2. The group is a word. */
    const GRegex *pieces =
        REGEX("https?://\\S*+|[\\w.+-]{1,64}+@[\\w.-]++|[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}"
              "|-[a-z0-9]{8,10}(?<![a-z]{8})-[a-z0-9]{5}\\b|_(?=[A-Za-z]{0,64}+\\d)[A-Za-z0-9]{5,}+"
              "|((?:[A-Za-z0-9]|[\\xc2-\\xdf\\xe0\\xe1\\xe3-\\xed][\\x80-\\xbf]++)++)",
              G_REGEX_RAW);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match_full(pieces, text, (gssize)length, 0, 0, &match, NULL); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *word = g_match_info_fetch(match, 1);
        if (word && *word)
            add_word(words, word);
    }
}

/* Sentry names the issue in its footer. The error's own message comes before that, and could say the same. */
static char *find_short_id(const char *text)
{
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match(REGEX("(?s)\\A.*(Short ID: [\\w-]++)", G_REGEX_RAW), text, 0, &match);
    return g_match_info_matches(match) ? g_match_info_fetch(match, 1) : NULL;
}

static int compare_words(const void *a, const void *b, void *data G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

static gboolean digest_word(void *word, void *value G_GNUC_UNUSED, void *sum)
{
    g_checksum_update(sum, word, (gssize)strlen(word) + 1);
    return FALSE;
}

/* The words count as a set, since Grafana says them again for each host that joins an alert. */
char *alert_fingerprint(const char *text)
{
    g_autoptr(GTree) words = g_tree_new_full(compare_words, NULL, g_free, NULL);
    char *short_id = find_short_id(text);
    /* One issue's message, tags and suspects differ from post to post, so only the kind of error counts beside it. */
    add_words(words, text, short_id ? strcspn(text, ":\n") : strlen(text));
    if (short_id)
        g_tree_insert(words, short_id, NULL);
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_tree_foreach(words, digest_word, sum);
    return g_strdup(g_checksum_get_string(sum));
}

bool alert_is_recovery(const char *text)
{
    return g_regex_match(REGEX("\\A(?::[\\w+-]++:|@[\\w.-]++|P\\d\\b|\\W)*+(?:incident |alert )?"
                               "(?:recovered|resolved|acknowledged|ok)(?:\\W{0,3}(?:[:\\]|\\n]|#\\d|\\z)| on \\{)",
                               G_REGEX_CASELESS | G_REGEX_RAW),
                         text, 0, NULL);
}
