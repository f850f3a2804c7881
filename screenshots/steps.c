#include "screenshots/steps.h"

#include "base/error.h"
#include "base/json.h"
#include "screenshots/input.h"
#include "screenshots/loading.h"
#include "screenshots/protocol.h"
#include "screenshots/world.h"

enum { ELEMENT_S = 5, AWAITED_S = 15, MAX_PAUSE_MS = 15000, MAX_TEXT_BYTES = 10000 };
static const double POLL_S = 0.05, SHOWN_S = 0.5;

typedef struct Action Action;

typedef struct {
    const Action *action;
    const char *selector, *text, *to;
    char *path;
    Chord chord;
    int64_t ms;
} Step;

enum { SELECTOR = 1 << 0, TEXT = 1 << 1, FILE_NAME = 1 << 2, TO = 1 << 3 };

struct Action {
    const char *name;
    unsigned needs;
    bool (*run)(Page *page, const Step *step, Wait wait, GError **error);
};

/* The middle of the element, once it is on the screen and nothing covers it. */
static bool locate(Page *page, const char *selector, Point *point, Wait wait, GError **error)
{
    json_auto_t *found = world_await(page, "pointAt", json_text(selector), ELEMENT_S, wait, error);
    if (!found)
        return false;
    json_unpack(found, "{s{sF sF}}", "value", "x", &point->x, "y", &point->y);
    if (!json_object_get(found, "frame"))
        return true;
    /* Chromium sends the mouse to a frame by where that was last drawn. */
    json_auto_t *drawn = page_run(page, "twoFrames", NULL, wait, error);
    Bounds bounds = {0};
    if (!drawn || !world_found_bounds(page, found, &bounds, wait, error))
        return false;
    *point = (Point){bounds.x + bounds.width / 2, bounds.y + bounds.height / 2};
    return true;
}

static bool show_pointer_on(Page *page, const json_t *found, Wait wait, GError **error)
{
    Bounds bounds = {0};
    if (!page->clip || !world_found_bounds(page, found, &bounds, wait, NULL))
        return true;
    /* Towards the end of the field, where it hides the least of what is typed. */
    return input_show_pointer(page, (Point){bounds.x + bounds.width * 0.8, bounds.y + bounds.height / 2}, wait, error);
}

/* A browser that will not send a form says so only in a bubble, which soon fades. */
static bool check_form_was_sent(Page *page, Wait wait, GError **error)
{
    json_auto_t *stopped = world_search(page, "stoppedForm", NULL, wait, error);
    if (!stopped || json_is_null(stopped))
        return stopped != NULL;
    return fail(error, ERROR_INVALID,
                "the form was not sent, because of its field %.400s" NEXT_STEP
                "Give that field a valid value in an earlier step.",
                json_get_text(stopped, "value", ""));
}

static bool step_hover(Page *page, const Step *step, Wait wait, GError **error)
{
    Point point = {0};
    return locate(page, step->selector, &point, wait, error) && input_hover(page, point, wait, error);
}

static bool step_click(Page *page, const Step *step, Wait wait, GError **error)
{
    Point point = {0};
    return locate(page, step->selector, &point, wait, error) && input_click(page, point, wait, error);
}

static bool step_drag(Page *page, const Step *step, Wait wait, GError **error)
{
    Point from = {0};
    Point to = {0};
    if (!locate(page, step->selector, &from, wait, error) || !input_grab(page, from, wait, error))
        return false;
    /* What is dragged may cover the target by now, or be the reason that there is one. */
    json_auto_t *target = world_await(page, "bringIntoView", json_text(step->to), ELEMENT_S, wait, error);
    Bounds bounds = {0};
    bool found = target && world_found_bounds(page, target, &bounds, wait, error);
    to = found ? (Point){bounds.x + bounds.width / 2, bounds.y + bounds.height / 2} : from;
    return input_drop(page, from, to, wait, found ? error : NULL) && found;
}

static json_t *await_field(Page *page, const char *function, const Step *step, Wait wait, GError **error)
{
    json_t *argument = json_pack("{ss ss}", "selector", step->selector, "text", step->text);
    return world_await(page, function, argument, ELEMENT_S, wait, error);
}

static bool step_type(Page *page, const Step *step, Wait wait, GError **error)
{
    json_auto_t *field = await_field(page, "prepareField", step, wait, error);
    return field && show_pointer_on(page, field, wait, error) &&
           (!json_get_bool(json_object_get(field, "value"), "takesKeys", false) ||
            input_type(page, step->text, wait, error));
}

static bool step_select(Page *page, const Step *step, Wait wait, GError **error)
{
    json_auto_t *list = await_field(page, "chooseOption", step, wait, error);
    return list && show_pointer_on(page, list, wait, error);
}

static json_t *await_file_chooser(Page *page, const Step *step, Wait wait, GError **error)
{
    g_clear_pointer(&page->file_chooser, json_decref);
    if (!step_click(page, step, wait, error))
        return NULL;
    for (Wait patience = wait_within(wait, ELEMENT_S); !page->file_chooser;) {
        if (wait_remaining_ms(patience) == 0)
            return or_null(fail(error, ERROR_NOT_FOUND,
                                "a click on '%.200s' asked for no file" NEXT_STEP
                                "Name the file field itself, such as input[type=file]. It may be hidden.",
                                step->selector));
        if (!devtools_listen(page->devtools, POLL_S, wait, error))
            return NULL;
    }
    return json_pack("{sO?}", "backendNodeId", json_object_get(page->file_chooser, "backendNodeId"));
}

static bool step_upload(Page *page, const Step *step, Wait wait, GError **error)
{
    json_auto_t *found = world_await(page, "isFileField", json_text(step->selector), ELEMENT_S, wait, error);
    if (!found)
        return false;
    json_t *field = json_get_bool(found, "value", false) ? world_found_element(page, found, wait, error)
                                                         : await_file_chooser(page, step, wait, error);
    if (!field)
        return false;
    json_object_set_new(field, "files", json_pack("[o]", json_text(step->path)));
    const char *frame = json_get_text(found, "frame", NULL);
    json_auto_t *done = world_call(page, frame, "DOM.setFileInputFiles", field, wait, error);
    return done != NULL;
}

static bool step_scroll(Page *page, const Step *step, Wait wait, GError **error)
{
    json_t *argument = json_pack("{ss sb}", "selector", step->selector, "smooth", page->clip != NULL);
    json_auto_t *found = world_await(page, "scrollToElement", argument, ELEMENT_S, wait, error);
    return found && (!page->clip || devtools_pause(page->devtools, SHOWN_S, wait, error));
}

static bool step_press(Page *page, const Step *step, Wait wait, GError **error)
{
    return input_press(page, &step->chord, wait, error);
}

static bool step_wait(Page *page, const Step *step, Wait wait, GError **error)
{
    if (!step->selector)
        return devtools_pause(page->devtools, (double)step->ms / 1000, wait, error);
    json_auto_t *found = world_await(page, "exists", json_text(step->selector), AWAITED_S, wait, error);
    return found != NULL;
}

static bool step_tab(Page *page, const Step *step, Wait wait G_GNUC_UNUSED, GError **error)
{
    guint64 number = 0;
    if (!g_ascii_string_to_unsigned(step->text, 10, 1, page->tabs->len, &number, NULL))
        return fail(error, ERROR_NOT_FOUND, "there is no tab '%.40s'" NEXT_STEP "Give its number, from 1 to %u.",
                    step->text, page->tabs->len);
    page_show_tab(page, page->tabs->pdata[number - 1]);
    world_post_everywhere(page, "undoPicture");
    return true;
}

static const Action actions[] = {
    {"click", SELECTOR, step_click},
    {"type", SELECTOR | TEXT, step_type},
    {"select", SELECTOR | TEXT, step_select},
    {"press", TEXT, step_press},
    {"hover", SELECTOR, step_hover},
    {"scroll", SELECTOR, step_scroll},
    {"wait", 0, step_wait},
    {"upload", SELECTOR | FILE_NAME, step_upload},
    {"drag", SELECTOR | TO, step_drag},
    {"tab", TEXT, step_tab},
};

static const Action *find_action(const char *name, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(actions); i++) {
        if (g_str_equal(actions[i].name, name))
            return &actions[i];
        g_string_append_printf(names, "%s%s", i > 0 ? ", " : "", actions[i].name);
    }
    return or_null(fail(error, ERROR_INVALID, "its action must be one of %s", names->str));
}

static bool read_text(const json_t *given, const char *key, bool needed, const char **text, GError **error)
{
    if (!needed)
        return true;
    *text = json_require_text(given, key, error);
    return *text && (strlen(*text) <= MAX_TEXT_BYTES ||
                     fail(error, ERROR_TOO_LARGE, "its %s is over %d bytes", key, MAX_TEXT_BYTES));
}

static bool parse_step(Step *step, const json_t *given, const char *directory, GError **error)
{
    step->action = find_action(json_get_text(given, "action", ""), error);
    if (!step->action)
        return false;
    unsigned needs = step->action->needs | (json_get_text(given, "selector", NULL) ? SELECTOR : 0);
    const char *file = NULL;
    if (!read_text(given, "selector", needs & SELECTOR, &step->selector, error) ||
        !read_text(given, "text", needs & TEXT, &step->text, error) ||
        !read_text(given, "to", needs & TO, &step->to, error) ||
        !read_text(given, "file", needs & FILE_NAME, &file, error))
        return false;
    if (step->action->run == step_wait && !step->selector) {
        step->ms = json_get_int(given, "ms", -1);
        if (step->ms < 0 || step->ms > MAX_PAUSE_MS)
            return fail(error, ERROR_INVALID, "a wait needs a selector, or ms from 0 to %d", MAX_PAUSE_MS);
    }
    if (file && !(step->path = named_file_find(file, directory, error)))
        return false;
    return step->action->run != step_press || chord_parse(step->text, &step->chord, error);
}

static void step_clear(void *step)
{
    g_free(((Step *)step)->path);
}

GArray *steps_parse(const json_t *list, const char *directory, GError **error)
{
    if (list && (!json_is_array(list) || json_array_size(list) > SHOT_MAX_STEPS))
        return or_null(fail(error, ERROR_INVALID, "steps must be a list of at most %d", SHOT_MAX_STEPS));
    g_autoptr(GArray) steps = g_array_new(FALSE, TRUE, sizeof(Step));
    g_array_set_clear_func(steps, step_clear);
    g_array_set_size(steps, (unsigned)json_array_size(list));
    for (unsigned i = 0; i < steps->len; i++)
        if (!parse_step(&g_array_index(steps, Step, i), json_array_get(list, i), directory, error))
            return or_null(fail_prefix(error, "step %u", i + 1));
    return g_steal_pointer(&steps);
}

const char *steps_first_selector(const GArray *steps)
{
    return steps->len > 0 ? g_array_index(steps, Step, 0).selector : NULL;
}

double steps_pause_s(const GArray *steps)
{
    int64_t ms = 0;
    for (unsigned i = 0; i < steps->len; i++)
        ms += g_array_index(steps, Step, i).ms;
    return (double)ms / 1000;
}

static bool run_step(Page *page, const Step *step, Wait wait, GError **error)
{
    bool may_submit = step->action->run == step_click || step->action->run == step_press;
    return step->action->run(page, step, wait, error) && page_settle(page, wait, error) &&
           (!may_submit || check_form_was_sent(page, wait, error)) &&
           (!page->clip || step->action->run == step_wait || devtools_pause(page->devtools, SHOWN_S, wait, error));
}

bool steps_run(Page *page, const GArray *steps, Wait wait, GError **error)
{
    bool left_by_click = false;
    for (unsigned i = 0; i < steps->len; i++) {
        const Step *step = &g_array_index(steps, Step, i);
        if (!run_step(page, step, wait, error))
            return fail_prefix(error, "step %u (%s)", i + 1, step->action->name);
        left_by_click = step->action->run == step_click || (left_by_click && step->action->run != step_hover);
    }
    if (left_by_click && !page->clip)
        input_park_mouse(page);
    return true;
}
