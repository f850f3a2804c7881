#include "declared/expression.h"
#include "declared/job.h"

static json_t *contexts(void)
{
    json_t *all = job_contexts("pull_request");
    json_object_set_new(all, "matrix", json_pack("{s:s, s:b, s:[ss]}", "python", "3.10", "fast", true, "os", "A", "B"));
    return all;
}

static void test_conditions(void)
{
    static const struct {
        const char *text;
        Truth truth;
    } rows[] = {
        {"github.event_name == 'PULL_REQUEST'", TRUTH_TRUE},
        {"${{ github.ref == 'refs/heads/main' }}", TRUTH_FALSE},
        {"startsWith(github.ref, 'refs/tags/') || failure()", TRUTH_FALSE},
        {"!cancelled() && matrix.fast && !matrix.absent", TRUTH_TRUE},
        {"matrix.python == 3.1 && matrix.python != '3.1' && matrix.python < 4", TRUTH_TRUE},
        {"contains(github.event.pull_request.labels.*.name, 'deploy')", TRUTH_FALSE},
        {"contains(fromJSON('[\"a\", \"Linux\"]'), runner.os)", TRUTH_TRUE},
        {"secrets.TOKEN != ''", TRUTH_FALSE},
        {"steps.cache.outputs.cache-hit != 'true'", TRUTH_TRUE},
        {"needs.changes.outputs.api == 'true'", TRUTH_UNKNOWN},
        {"needs.changes.outputs.api && github.event_name == 'push'", TRUTH_FALSE},
        {"(matrix.fast", TRUTH_UNKNOWN},
        {"${{ false }} && x", TRUTH_UNKNOWN},
    };
    json_auto_t *all = contexts();
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        json_auto_t *condition = json_string(rows[i].text);
        if (expression_condition(condition, all) != rows[i].truth)
            g_test_fail_printf("%s", rows[i].text);
    }
}

static void test_filling(void)
{
    static const char *const rows[][2] = {
        {"py${{matrix.python}} ${{ matrix['os'][1] }}", "py3.10 B"},
        {"${{ matrix.absent || format('{{{0}}} it''s', matrix.fast) }}", "{true} it's"},
        {"${{ matrix.fast && '}}' || 'slow' }}${{ matrix.absent }}", "}}"},
        {"${{ join(matrix.os, '+') }}", "A+B"},
        {"${{ secrets.KEY || 'test' }}", "test"},
        {"a ${{ secrets.KEY }} ${{ github.token }}", "a " SECRET_MARK " " SECRET_MARK},
        {"${{ steps.x.outputs.y }} ${{ hashFiles('a') }} ${{ vars.V }} ${{ open", "\1 \1 \1 \1"},
    };
    json_auto_t *all = contexts();
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *filled = expression_fill(rows[i][0], all);
        g_assert_cmpstr(filled, ==, rows[i][1]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/expression/conditions", test_conditions);
    g_test_add_func("/expression/filling", test_filling);
    return g_test_run();
}
