#include "screenshots/changes.h"

enum { WHITE = 0xffffff, RED = 0xcc0000, BLUE = 0x0000cc };

static void assert_box(Box box, int x, int y, int width, int height)
{
    const int found[] = {box.x, box.y, box.width, box.height};
    const int expected[] = {x, y, width, height};
    for (size_t i = 0; i < G_N_ELEMENTS(found); i++)
        g_assert_cmpint(found[i], ==, expected[i]);
}

static void test_rendering_noise_is_no_change(void)
{
    g_autoptr(Picture) before = picture_new(100, 100, WHITE);
    g_autoptr(Picture) after = picture_new(100, 100, 0xfefdff);
    g_autoptr(GArray) changes = changes_find(before, after);
    g_assert_cmpuint(changes->len, ==, 0);
}

static void test_near_differences_join_and_far_ones_do_not(void)
{
    g_autoptr(Picture) before = picture_new(400, 400, WHITE);
    g_autoptr(Picture) after = picture_new(400, 400, WHITE);
    picture_fill(after, (Box){10, 10, 5, 50}, RED);
    picture_fill(after, (Box){100, 10, 5, 50}, RED);
    picture_fill(after, (Box){10, 70, 95, 5}, RED);
    picture_fill(after, (Box){399, 399, 9, 9}, RED);
    g_autoptr(GArray) changes = changes_find(before, after);
    g_assert_cmpuint(changes->len, ==, 2);
    assert_box(g_array_index(changes, Change, 0).after, 10, 10, 95, 65);
    assert_box(g_array_index(changes, Change, 1).before, 399, 399, 1, 1);
}

static void test_rows_that_only_moved_are_no_change(void)
{
    g_autoptr(Picture) shorter = picture_new(200, 300, WHITE);
    g_autoptr(Picture) taller = picture_new(200, 350, WHITE);
    picture_fill(shorter, (Box){0, 200, 200, 100}, BLUE);
    picture_fill(taller, (Box){0, 200, 200, 50}, RED);
    picture_fill(taller, (Box){0, 250, 200, 100}, BLUE);
    g_autoptr(GArray) added = changes_find(shorter, taller);
    g_assert_cmpuint(added->len, ==, 1);
    assert_box(g_array_index(added, Change, 0).before, 0, 200, 200, 0);
    assert_box(g_array_index(added, Change, 0).after, 0, 200, 200, 50);
    g_autoptr(GArray) removed = changes_find(taller, shorter);
    assert_box(g_array_index(removed, Change, 0).before, 0, 200, 200, 50);
}

static void test_a_wider_page_is_a_change(void)
{
    g_autoptr(Picture) before = picture_new(100, 80, WHITE);
    g_autoptr(Picture) after = picture_new(130, 80, WHITE);
    g_autoptr(GArray) changes = changes_find(before, after);
    g_assert_cmpuint(changes->len, ==, 1);
    assert_box(g_array_index(changes, Change, 0).after, 100, 0, 30, 80);
}

static void test_one_pixel_ends_blankness(void)
{
    g_autoptr(Picture) picture = picture_new(50, 50, BLUE);
    g_autoptr(GBytes) blank = picture_encode(picture, NULL);
    picture_fill(picture, (Box){49, 49, 1, 1}, RED);
    g_autoptr(GBytes) dotted = picture_encode(picture, NULL);
    g_autoptr(GBytes) cut = g_bytes_new_from_bytes(blank, 0, 40);
    g_assert_true(picture_png_is_blank(blank));
    g_assert_false(picture_png_is_blank(dotted));
    g_assert_false(picture_png_is_blank(cut));
    g_assert_null(picture_decode(cut, NULL));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/changes/rendering-noise-is-no-change", test_rendering_noise_is_no_change);
    g_test_add_func("/changes/near-join-and-far-do-not", test_near_differences_join_and_far_ones_do_not);
    g_test_add_func("/changes/moved-rows-are-no-change", test_rows_that_only_moved_are_no_change);
    g_test_add_func("/changes/wider-page", test_a_wider_page_is_a_change);
    g_test_add_func("/picture/one-pixel-ends-blankness", test_one_pixel_ends_blankness);
    return g_test_run();
}
