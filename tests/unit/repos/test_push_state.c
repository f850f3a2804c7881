#include "base/error.h"
#include "bot/repos/push_state.h"

#define TO_SENDING PUSH_REF_PASSED, PUSH_COMMITS_PASSED, PUSH_BEGIN_SEND
#define END PUSH_EVENTS

typedef struct {
    PushState state;
    bool pending;
    unsigned arrivals, failures, approvals_asked;
} Record;

static void apply(Record *record, PushEvent event)
{
    PushStep step = push_step(record->state, event);
    g_assert_true(step.possible);
    record->state = step.next;
    record->pending = (record->pending || step.effects & PUSH_STORE) && !(step.effects & PUSH_FORGET);
    record->arrivals += !!(step.effects & PUSH_RECORD_ARRIVAL);
    record->failures += !!(step.effects & PUSH_RECORD_FAILURE);
    record->approvals_asked += !!(step.effects & PUSH_ASK_APPROVAL);
}

typedef struct {
    const char *name;
    PushEvent events[8];
    Record expected;
} Life;

static const Life lives[] = {
    {"arrives", {TO_SENDING, PUSH_ACCEPTED, END}, {PUSH_ARRIVED, .arrivals = 1}},
    {"ref-refused", {PUSH_FAILED, END}, {PUSH_REFUSED, .failures = 1}},
    {"commits-refused", {PUSH_REF_PASSED, PUSH_FAILED, END}, {PUSH_REFUSED, .failures = 1}},
    {"needs-approval",
     {PUSH_REF_PASSED, PUSH_NEEDS_APPROVAL, END},
     {PUSH_AWAITING_APPROVAL, .failures = 1, .approvals_asked = 1}},
    {"revoked-after-inspection",
     {PUSH_REF_PASSED, PUSH_COMMITS_PASSED, PUSH_FAILED, END},
     {PUSH_REFUSED, .failures = 1}},
    {"stored-before-the-send", {TO_SENDING, END}, {PUSH_SENDING, .pending = true}},
    {"remote-refuses", {TO_SENDING, PUSH_FAILED, END}, {PUSH_REFUSED, .failures = 1}},
    {"unknown-is-no-failure", {TO_SENDING, PUSH_NO_ANSWER, PUSH_NOT_FOUND_YET, END}, {PUSH_UNKNOWN, .pending = true}},
    {"found-after-a-cut", {TO_SENDING, PUSH_NO_ANSWER, PUSH_FOUND, END}, {PUSH_ARRIVED, .arrivals = 1}},
    {"missing-fails-once",
     {TO_SENDING, PUSH_NO_ANSWER, PUSH_NOT_FOUND, PUSH_NOT_FOUND, END},
     {PUSH_MISSING, .pending = true, .failures = 1}},
    {"arrives-late",
     {TO_SENDING, PUSH_NO_ANSWER, PUSH_NOT_FOUND, PUSH_FOUND, END},
     {PUSH_ARRIVED, .arrivals = 1, .failures = 1}},
    {"unknown-superseded", {TO_SENDING, PUSH_NO_ANSWER, PUSH_SUPERSEDED, END}, {PUSH_REFUSED, .failures = 1}},
    {"missing-superseded",
     {TO_SENDING, PUSH_NO_ANSWER, PUSH_NOT_FOUND, PUSH_SUPERSEDED, END},
     {PUSH_REFUSED, .failures = 1}},
};

static void test_life(const void *data)
{
    const Life *row = data;
    Record record = {0};
    for (const PushEvent *event = row->events; *event != END; event++)
        apply(&record, *event);
    g_assert_cmpint(record.state, ==, row->expected.state);
    g_assert_cmpint(record.pending, ==, row->expected.pending);
    g_assert_cmpuint(record.arrivals, ==, row->expected.arrivals);
    g_assert_cmpuint(record.failures, ==, row->expected.failures);
    g_assert_cmpuint(record.approvals_asked, ==, row->expected.approvals_asked);
}

static void test_no_way_round_the_gate(void)
{
    static const PushState only_from[] = {
        [PUSH_CHECKED] = PUSH_NEW, [PUSH_INSPECTED] = PUSH_CHECKED, [PUSH_SENDING] = PUSH_INSPECTED};
    for (PushState state = 0; state < PUSH_STATES; state++) {
        for (PushEvent event = 0; event < PUSH_EVENTS; event++) {
            PushStep step = push_step(state, event);
            if (!step.possible)
                continue;
            g_assert_true(state != PUSH_ARRIVED && state != PUSH_REFUSED && state != PUSH_AWAITING_APPROVAL);
            if (step.next == PUSH_CHECKED || step.next == PUSH_INSPECTED || step.next == PUSH_SENDING)
                g_assert_cmpint(state, ==, only_from[step.next]);
            if (step.next == PUSH_ARRIVED || step.next == PUSH_UNKNOWN || step.next == PUSH_MISSING)
                g_assert_cmpint(state, >=, PUSH_SENDING);
        }
    }
}

static PushEvent end_send(ErrorCode code, bool cancelled)
{
    g_autoptr(GError) failure = NULL;
    fail(&failure, code, "the send failed");
    return push_event_of_send(failure, cancelled);
}

static void test_ends_of_a_send(void)
{
    static const struct {
        ErrorCode code;
        bool cancelled;
        PushEvent event;
    } rows[] = {
        {ERROR_PUSH_REJECTED, false, PUSH_FAILED},   {ERROR_CONFLICT, false, PUSH_FAILED},
        {ERROR_BAD_CREDENTIALS, false, PUSH_FAILED}, {ERROR_UNAVAILABLE, false, PUSH_FAILED},
        {ERROR_PUSH_UNKNOWN, false, PUSH_NO_ANSWER}, {ERROR_TIMED_OUT, false, PUSH_NO_ANSWER},
        {ERROR_FAILED, false, PUSH_NO_ANSWER},       {ERROR_STOPPED, true, PUSH_NO_ANSWER},
        {ERROR_PAUSED, true, PUSH_NO_ANSWER},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        g_assert_cmpint(end_send(rows[i].code, rows[i].cancelled), ==, rows[i].event);
    g_assert_cmpint(push_event_of_send(NULL, true), ==, PUSH_ACCEPTED);
}

static void test_tips(void)
{
    static const struct {
        TipFacts facts;
        PushEvent event;
    } rows[] = {
        {{.tip_is_commit = true, .forced = true}, PUSH_FOUND},
        {{.tip_has_commit = true, .tip_has_old_tip = true}, PUSH_FOUND},
        {{.tip_has_commit = true, .forced = true}, PUSH_FOUND},
        {{.tip_has_commit = true, .tip_has_old_tip = true, .forced = true}, PUSH_NOT_FOUND_YET},
        {{.age_s = 5}, PUSH_NOT_FOUND_YET},
        {{.age_s = 3600}, PUSH_NOT_FOUND},
        {{.remote_hung_up = true}, PUSH_NOT_FOUND},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        g_assert_cmpint(push_event_of_tip(&rows[i].facts), ==, rows[i].event);
}

/* A send gets no answer. The remote takes it at some moment or never, and cannot be asked for some time. */
static PushState play_story(GRand *random)
{
    static const ErrorCode silences[] = {ERROR_PUSH_UNKNOWN, ERROR_TIMED_OUT, ERROR_FAILED, ERROR_STOPPED};
    ErrorCode silence = silences[g_rand_int_range(random, 0, G_N_ELEMENTS(silences))];
    bool arrives = g_rand_boolean(random), built_on = g_rand_boolean(random);
    double arrives_s = g_rand_boolean(random) ? 0 : g_rand_double_range(random, 0, 600);
    double down_until_s = g_rand_boolean(random) ? 0 : g_rand_double_range(random, 0, 1e5);
    Record record = {0};
    const PushEvent start[] = {TO_SENDING, end_send(silence, silence == ERROR_STOPPED)};
    for (size_t i = 0; i < G_N_ELEMENTS(start); i++)
        apply(&record, start[i]);

    double pause_s = 0, now_s = 0;
    while (pause_s >= 0) {
        now_s += pause_s;
        g_assert_cmpfloat(now_s, <, 2e5);
        bool is_there = arrives && now_s >= arrives_s;
        unsigned failures = record.failures;
        TipFacts facts = {.tip_is_commit = is_there && !built_on,
                          .tip_has_commit = is_there && built_on,
                          .remote_hung_up = now_s <= 0 && silence == ERROR_PUSH_UNKNOWN,
                          .age_s = (int64_t)now_s};
        if (now_s >= down_until_s)
            apply(&record, push_event_of_tip(&facts));
        g_assert_false(is_there && record.failures > failures);
        pause_s = push_next_look_s(record.state, (int64_t)now_s);
    }
    g_assert_cmpint(record.state, ==, arrives ? PUSH_ARRIVED : PUSH_MISSING);
    g_assert_cmpuint(record.arrivals, ==, arrives);
    g_assert_cmpuint(record.failures, <=, 1);
    g_assert_cmpuint(record.arrivals + record.failures, >=, 1);
    return record.state;
}

static void test_stories(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned arrived = 0;
    for (int i = 0; i < 2000; i++)
        arrived += play_story(random) == PUSH_ARRIVED;
    g_assert_cmpuint(arrived, >, 500);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(lives); i++) {
        g_autofree char *name = g_strconcat("/push/life/", lives[i].name, NULL);
        g_test_add_data_func(name, &lives[i], test_life);
    }
    g_test_add_func("/push/no-way-round-the-gate", test_no_way_round_the_gate);
    g_test_add_func("/push/ends-of-a-send", test_ends_of_a_send);
    g_test_add_func("/push/tips", test_tips);
    g_test_add_func("/push/an-unanswered-push-is-settled-truly-and-once", test_stories);
    return g_test_run();
}
