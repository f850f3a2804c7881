#include "base/task.h"
#include "bot/workspaces/slots.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Slots, slots_free)

static const WorkspaceRef first = {.id = 1}, second = {.id = 2}, third = {.id = 3};

static void wake(Slots *slots, const WorkspaceRef *workspace)
{
    g_autoptr(Slot) slot = slot_try_lock(slots, workspace);
    g_assert_cmpuint(slot_take_place(slot, 10), ==, 0);
    slot_hold(slot);
}

static void test_queue_keeps_its_order(void)
{
    g_autoptr(Slots) slots = slots_new();
    g_autoptr(Slot) one = slot_try_lock(slots, &first);
    g_autoptr(Slot) two = slot_try_lock(slots, &second);
    g_autoptr(Slot) three = slot_try_lock(slots, &third);
    g_assert_cmpuint(slot_take_place(one, 1), ==, 0);
    g_assert_cmpuint(slot_take_place(two, 1), ==, 1);
    g_assert_cmpuint(slot_take_place(three, 1), ==, 2);
    slot_give_up_place(one);
    g_assert_cmpuint(slot_take_place(three, 1), ==, 2);
    g_assert_cmpuint(slot_take_place(two, 1), ==, 0);
    g_assert_cmpuint(slots_position(slots, third.id), ==, 1);
}

static void test_extra_places_are_not_counted(void)
{
    g_autoptr(Slots) slots = slots_new();
    g_autoptr(Slot) one = slot_try_lock(slots, &first);
    g_autoptr(Slot) two = slot_try_lock(slots, &second);
    g_autoptr(Slot) three = slot_try_lock(slots, &third);
    slot_take_extra_place(one);
    slot_take_extra_place(two);
    g_assert_cmpuint(slot_take_place(three, 1), ==, 0);
    slot_give_up_place(one);
    g_assert_cmpuint(slots_count_awake(slots), ==, 1);
}

static void test_only_an_idle_one_gives_way(void)
{
    g_autoptr(Slots) slots = slots_new();
    wake(slots, &first);
    wake(slots, &second);
    g_assert_null(slots_lock_idlest(slots, NULL));
    slots_release(slots, second.id);
    g_autoptr(Slot) idlest = slots_lock_idlest(slots, NULL);
    g_assert_cmpint(slot_workspace(idlest)->id, ==, second.id);
    g_assert_null(slots_lock_idlest(slots, NULL));
}

static void lock_for_turn(void *slots)
{
    g_autoptr(Slot) slot = slot_lock_for_turn(slots, &first, wait_seconds(60, NULL), NULL);
    g_assert_nonnull(slot);
    g_assert_false(slot_state(slot).wanted);
}

static void test_a_waiting_turn_is_seen_under_the_lock(void)
{
    g_autoptr(Slots) slots = slots_new();
    Slot *slot = slot_try_lock(slots, &first);
    g_assert_null(slot_lock_for_turn(slots, &first, wait_seconds(0, NULL), NULL));
    g_assert_false(slot_state(slot).wanted);
    Task *turn = task_start(lock_for_turn, slots, NULL);
    for (Wait wait = wait_seconds(60, NULL); !slot_state(slot).wanted;)
        g_assert_true(wait_sleep(0.001, wait, NULL));
    slot_unlock(slot);
    task_join(turn);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/slots/the-queue-keeps-its-order", test_queue_keeps_its_order);
    g_test_add_func("/slots/extra-places-are-not-counted", test_extra_places_are_not_counted);
    g_test_add_func("/slots/only-an-idle-one-gives-way", test_only_an_idle_one_gives_way);
    g_test_add_func("/slots/a-waiting-turn-is-seen-under-the-lock", test_a_waiting_turn_is_seen_under_the_lock);
    return g_test_run();
}
