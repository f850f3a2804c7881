#include <string.h>

#include "base/error.h"
#include "base/mask.h"
#include "base/text.h"
#include "base/token.h"

/* Samples are joined here, so that this file holds nothing that a scanner would take for a secret. */
#define TAIL "0123456789abcdefghijABCDEFGHIJklmnop"
#define TOKEN "ghp_" TAIL
#define DASHES "-----"
#define BEGIN DASHES "BEGIN RSA PRIVATE KEY" DASHES
#define END DASHES "END RSA PRIVATE KEY" DASHES
#define LINE TAIL "qrstuvwxyzKLMNOPQRSTUVWXYZ+/"

typedef struct {
    const char *name, *text;
    const char *masked; /* with # for each marker */
} Sample;

static const Sample samples[] = {
    {"/token/among-words", "use " TOKEN ", please", "use #, please"},
    {"/token/alone", TOKEN, "#"},
    {"/token/in-a-diff", "+" TOKEN "\n-" TOKEN "\n", "+#\n-#\n"},
    {"/token/in-colour", "\033[31m" TOKEN "\033[0m", "\033[31m#\033[0m"},
    {"/token/in-a-url", "https://x:" TOKEN "@h/?a=b%3D" TOKEN, "https://x:#@h/?a=b%3D#"},
    {"/token/too-short", "ghp_0123456789 gh", "ghp_0123456789 gh"},
    {"/token/key", BEGIN "\n" LINE "\n" LINE "\nAb1=\n" END "\nafter\n", BEGIN "\n#\n#\n#\n" END "\nafter\n"},
    {"/token/key-with-crlf", BEGIN "\r\n  " LINE "\r\n  Ab1=\r\n  " END, BEGIN "\r\n  #\r\n  #\r\n  " END},
    {"/token/key-in-json", BEGIN "\\n" LINE "\\/" LINE "\\nAb1=\\n" END "\\n", BEGIN "\\n#\\n#\\n" END "\\n"},
    {"/token/key-on-one-line", BEGIN " " LINE " Ab1= " END, BEGIN " # # " END},
    {"/token/key-from-grep", "k:1:" BEGIN "\nk:2:" LINE "\nk:3:Ab1=\nk:4:" END,
     "k:1:" BEGIN "\nk:2:#\nk:3:#\nk:4:" END},
    {"/token/key-with-a-full-last-line", "1 " BEGIN "\n2 " LINE "\n3 " END, "1 " BEGIN "\n2 #\n3 " END},
    {"/token/key-with-headers", BEGIN "\nProc-Type: 4,ENCRYPTED\n\n" LINE "\n" END,
     BEGIN "\nProc-Type: 4,ENCRYPTED\n\n#\n" END},
    {"/token/key-cut-short", BEGIN "\n" LINE "\nand " TOKEN, BEGIN "\n#\nand #"},
    {"/token/header-in-code", "\"" BEGIN "\" + body + \"" END "\"", "\"" BEGIN "\" + body + \"" END "\""},
    {"/token/certificate-after-a-key", BEGIN "\n" LINE "\n" END "\n" DASHES "BEGIN CERTIFICATE" DASHES "\n" LINE "\n",
     BEGIN "\n#\n" END "\n" DASHES "BEGIN CERTIFICATE" DASHES "\n" LINE "\n"},
};

static char *in_pieces(const char *text, size_t piece)
{
    g_autoptr(Mask) mask = mask_new(NULL);
    GString *out = g_string_new(NULL);
    for (size_t at = 0; at < strlen(text); at += piece)
        mask_feed(mask, text + at, MIN(piece, strlen(text) - at), false, out);
    mask_feed(mask, "", 0, true, out);
    return g_string_free(out, FALSE);
}

static char *without_digests(const char *masked)
{
    GString *plain = g_string_new(NULL);
    for (const char *at; (at = token_find_marker(masked)); masked = at + TOKEN_MARKER_LENGTH)
        g_string_append_c(g_string_append_len(plain, masked, at - masked), '#');
    return g_string_free(g_string_append(plain, masked), FALSE);
}

static void assert_reversible_in_pieces(const char *text, const char *masked, size_t piece)
{
    g_autofree char *joined = in_pieces(text, piece);
    g_autofree char *restored = token_restore(masked, text, strlen(text), NULL);
    g_assert_cmpstr(joined, ==, masked);
    g_assert_cmpstr(restored, ==, text);
}

static void test_sample(const void *data)
{
    const Sample *row = data;
    g_autofree char *masked = token_mask(row->text);
    g_autofree char *plain = without_digests(masked);
    g_autofree char *again = token_mask(masked);
    g_assert_cmpstr(plain, ==, row->masked);
    g_assert_cmpstr(again, ==, masked);
    for (size_t piece = 1; piece <= strlen(row->text); piece++)
        assert_reversible_in_pieces(row->text, masked, piece);
}

static void test_any_mixture(void)
{
    static const char *const parts[] = {TOKEN, BEGIN, END, LINE, "\n", "\\n", "\\", "/", " ", "+", "gh", "Ab1=", "-"};
    g_autoptr(GRand) random = g_rand_new_with_seed(15);
    for (int round = 0; round < 3000; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int i = 0; i < 14; i++)
            g_string_append(text, parts[g_rand_int_range(random, 0, G_N_ELEMENTS(parts))]);
        g_autofree char *masked = token_mask(text->str);
        assert_reversible_in_pieces(text->str, masked, (size_t)g_rand_int_range(random, 1, 50));
    }
}

static void test_no_cut_shows_a_part(void)
{
    const char *text = "some words before " TOKEN " and some words after it";
    for (size_t limit = 0; limit < strlen(text); limit++) {
        g_autofree char *clipped = text_clip(text, limit);
        g_autofree char *ends = text_head_tail(text, limit);
        g_assert_true(!strstr(clipped, "ghp_") && !strstr(ends, "ghp_") && !strstr(ends, "klmnop"));
    }
}

static void test_restores_only_from_its_source(void)
{
    g_autofree char *marker = token_mask(TOKEN);
    g_autoptr(GError) error = NULL;
    g_assert_null(token_restore(marker, "other", 5, &error));
    g_assert_true(error_is(error, ERROR_INVALID));
    g_autofree char *kept = token_restore(marker, marker, strlen(marker), NULL);
    g_assert_cmpstr(kept, ==, marker);
}

static void test_excerpts(void)
{
    g_autofree char *masked = token_mask_excerpts("key.pem:7:" LINE "\r\n+" LINE "\nsum: " TAIL "\n");
    g_autofree char *plain = without_digests(masked);
    g_assert_cmpstr(plain, ==, "key.pem:7:#\r\n+#\nsum: " TAIL "\n");
}

static void test_key_ends(void)
{
    static const char *const rows[][2] = {
        {LINE "\nAb1=\n" END "\n", "#\n#\n" END "\n"},
        {"a log\r\n" LINE "\r\n" END, "a log\r\n#\r\n" END},
        {LINE "\n" END "\n" LINE "\n" END, "#\n" END "\n#\n" END},
        {"\n" END, "\n" END},
        {"body\n" END, "body\n" END},
        {LINE "\n" DASHES "END CERTIFICATE" DASHES, LINE "\n" DASHES "END CERTIFICATE" DASHES},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *masked = token_mask_key_ends(rows[i][0]);
        g_autofree char *plain = without_digests(masked);
        g_assert_cmpstr(plain, ==, rows[i][1]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++)
        g_test_add_data_func(samples[i].name, &samples[i], test_sample);
    g_test_add_func("/token/any-mixture", test_any_mixture);
    g_test_add_func("/token/no-cut-shows-a-part", test_no_cut_shows_a_part);
    g_test_add_func("/token/restores-only-from-its-source", test_restores_only_from_its_source);
    g_test_add_func("/token/excerpts", test_excerpts);
    g_test_add_func("/token/key-ends", test_key_ends);
    return g_test_run();
}
