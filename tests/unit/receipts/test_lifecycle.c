#include <string.h>

#include "base/json.h"
#include "bot/review/receipts/lifecycle.h"

#define OWN "aaaa"
#define OTHER "bbbb"

static void receipt_clear(Receipt *receipt)
{
    g_free(receipt->stale_by);
    json_decref(receipt->record);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Receipt, receipt_clear)

static Receipt pushed(void)
{
    return (Receipt){.commit_id = OWN, .state = RECEIPT_PUSHED, .record = json_object()};
}

/* w wanted, p prepared, s started, f finished and failed, g finished and passed, b sent back; the branch is seen at
 * another commit (o) or its own (a), or is pushed to with another (O) or its own (A); x stopped. */
static const char EVENTS[] = "wpsfgboaOAx";

static bool step(Receipt *receipt, char letter)
{
    Outcome outcome = letter == 'f' ? OUTCOME_FAILED : letter == 'g' ? OUTCOME_PASSED : OUTCOME_NONE;
    json_auto_t *record = receipt_record_format(&(ReceiptRecord){.outcome = outcome});
    const ReceiptEvent events[] = {
        {.kind = RECEIPT_WANTED},
        {RECEIPT_PREPARED, .record = record},
        {.kind = RECEIPT_STARTED},
        {RECEIPT_FINISHED, .record = record},
        {RECEIPT_FINISHED, .record = record},
        {RECEIPT_SENT_BACK, .round = 1},
        {RECEIPT_TIP_SEEN, .tip = OTHER},
        {RECEIPT_TIP_SEEN, .tip = OWN},
        {RECEIPT_TIP_PUSHED, .tip = OTHER},
        {RECEIPT_TIP_PUSHED, .tip = OWN},
        {.kind = RECEIPT_STOPPED},
    };
    return receipt_step(receipt, &events[strchr(EVENTS, letter) - EVENTS]);
}

typedef struct {
    const char *name, *events;
    bool last_applies;
    ReceiptState state;
    int64_t attempts, sent_back;
    bool stale;
} Life;

static const Life lives[] = {
    {"/receipt/life/due-once-wanted", "w", true, .state = RECEIPT_DUE},
    {"/receipt/life/not-prepared-unasked", "p", false, .state = RECEIPT_PUSHED},
    {"/receipt/life/not-started-unprepared", "ws", false, .state = RECEIPT_DUE},
    {"/receipt/life/ends-without-a-run", "wf", true, .state = RECEIPT_DONE},
    {"/receipt/life/runs", "wps", true, RECEIPT_QUEUED, .attempts = 1},
    {"/receipt/life/starts-again-after-a-crash", "wpssg", true, RECEIPT_DONE, .attempts = 2},
    {"/receipt/life/gives-up-after-five-starts", "wpssssss", false, RECEIPT_QUEUED, .attempts = 5},
    {"/receipt/life/finishes-once", "wpsgf", false, RECEIPT_DONE, .attempts = 1},
    {"/receipt/life/push-drops-a-waiting-one", "O", true, RECEIPT_DROPPED, .stale = true},
    {"/receipt/life/dropped-gets-no-outcome", "wpsOg", false, RECEIPT_DROPPED, 1, .stale = true},
    {"/receipt/life/dropped-stays-dropped", "OAw", false, .state = RECEIPT_DROPPED},
    {"/receipt/life/repeated-push-changes-nothing", "wpsA", false, RECEIPT_QUEUED, .attempts = 1},
    {"/receipt/life/push-makes-a-done-one-stale", "wpsgO", true, RECEIPT_DONE, 1, .stale = true},
    {"/receipt/life/foreign-commit-lets-it-finish", "wpsog", true, RECEIPT_DONE, 1, .stale = true},
    {"/receipt/life/fresh-when-the-branch-returns", "wpsgoa", true, RECEIPT_DONE, .attempts = 1},
    {"/receipt/life/stopped-is-not-begun-again", "wpsxs", false, RECEIPT_DROPPED, .attempts = 1},
    {"/receipt/life/stopped-gets-no-outcome", "wpsxf", false, RECEIPT_DROPPED, .attempts = 1},
    {"/receipt/life/stop-leaves-a-done-one", "wpsgx", false, RECEIPT_DONE, .attempts = 1},
    {"/receipt/life/failure-goes-back", "wpsfb", true, RECEIPT_DONE, 1, .sent_back = 1},
    {"/receipt/life/failure-goes-back-once", "wpsfbb", false, RECEIPT_DONE, 1, .sent_back = 1},
    {"/receipt/life/pass-does-not-go-back", "wpsgb", false, RECEIPT_DONE, .attempts = 1},
    {"/receipt/life/stale-failure-does-not-go-back", "wpsfob", false, RECEIPT_DONE, 1, .stale = true},
};

static void test_life(const void *data)
{
    const Life *life = data;
    g_auto(Receipt) receipt = pushed();
    bool applied = false;
    for (const char *letter = life->events; *letter; letter++)
        applied = step(&receipt, *letter);
    g_assert_cmpint(applied, ==, life->last_applies);
    g_assert_cmpint(receipt.state, ==, life->state);
    g_assert_cmpint(receipt.attempts, ==, life->attempts);
    g_assert_cmpint(receipt.sent_back, ==, life->sent_back);
    g_assert_cmpstr(receipt.stale_by, ==, life->stale ? OTHER : NULL);
}

static void check_step(Receipt *receipt, char letter, bool *tip_is_other)
{
    const Receipt before = *receipt;
    json_auto_t *record = json_deep_copy(receipt->record);
    bool changed = step(receipt, letter);
    if (strchr("oaOA", letter))
        *tip_is_other = g_ascii_tolower(letter) == 'o';

    g_assert_cmpint(receipt->stale_by != NULL, ==, *tip_is_other);
    g_assert_cmpint(receipt->state, >=, before.state);
    g_assert_cmpint(receipt->attempts, <=, RECEIPT_MAX_ATTEMPTS);
    g_assert_cmpint(changed, ==,
                    receipt->state != before.state || receipt->attempts != before.attempts ||
                        receipt->sent_back != before.sent_back || !receipt->stale_by != !before.stale_by);
    if (!receipt_is_open(&before))
        g_assert_true(receipt->state == before.state && receipt->attempts == before.attempts &&
                      json_equal(receipt->record, record));
    if (letter == 'O' || letter == 'x')
        g_assert_false(receipt_is_open(receipt));
    if (receipt->sent_back != before.sent_back)
        g_assert_true(!before.sent_back && !*tip_is_other &&
                      g_str_equal(json_get_text(record, "outcome", ""), "failed"));
}

static void test_random_lives(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned sent_back = 0;
    for (int life = 0; life < 3000; life++) {
        g_auto(Receipt) receipt = pushed();
        bool tip_is_other = false;
        for (int steps = g_rand_int_range(random, 0, 25); steps > 0; steps--)
            check_step(&receipt, EVENTS[g_rand_int_range(random, 0, sizeof EVENTS - 1)], &tip_is_other);
        sent_back += receipt.sent_back > 0;
        /* Whatever has happened, the ordinary work brings it to an end. */
        for (const char *letter = "wpsg"; *letter; letter++)
            check_step(&receipt, *letter, &tip_is_other);
        g_assert_false(receipt_is_open(&receipt));
    }
    g_assert_cmpuint(sent_back, >, 0);
}

static void test_tips(void)
{
    enum { PUSHED_MS = 1000, SOON = PUSHED_MS + 1, LATE = PUSHED_MS + RECEIPT_FORGE_LAG_MS };
    static const struct {
        const char *tip, *in_flight;
        int64_t asked_ms;
        bool is_news;
    } rows[] = {
        {OWN, NULL, LATE, false},    {OTHER, NULL, SOON, true},      {OTHER, NULL, PUSHED_MS, false},
        {OTHER, OTHER, LATE, false}, {"earlier", NULL, SOON, false}, {"earlier", NULL, LATE, true},
    };
    g_autoptr(GPtrArray) branch = g_ptr_array_new();
    g_assert_false(receipt_tip_is_news(branch, OTHER, NULL, LATE));
    Receipt earlier = {.commit_id = "earlier", .stale_by = OWN}, last = {.commit_id = OWN, .pushed_ms = PUSHED_MS};
    g_ptr_array_add(branch, &earlier);
    g_ptr_array_add(branch, &last);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        g_assert_cmpint(receipt_tip_is_news(branch, rows[i].tip, rows[i].in_flight, rows[i].asked_ms), ==,
                        rows[i].is_news);
}

static void test_rounds(void)
{
    g_assert_cmpint(receipt_next_round(0, 0), ==, 0);
    g_assert_cmpint(receipt_next_round(0, 2), ==, 1);
    g_assert_cmpint(receipt_next_round(2, 2), ==, 0);
    g_assert_cmpint(receipt_next_round(2, 3), ==, 3);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(lives); i++)
        g_test_add_data_func(lives[i].name, &lives[i], test_life);
    g_test_add_func("/receipt/random-lives", test_random_lives);
    g_test_add_func("/receipt/tips", test_tips);
    g_test_add_func("/receipt/rounds", test_rounds);
    return g_test_run();
}
