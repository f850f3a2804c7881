/* A PDF's pages as text, with what was typed into its forms and notes. */
#include <poppler.h>

#include "base/error.h"
#include "base/text.h"
#include "bot/tools/document/extract.h"
#include "bot/tools/document/page_layout.h"

static char *field_value(PopplerFormField *field)
{
    switch (poppler_form_field_get_field_type(field)) {
    case POPPLER_FORM_FIELD_TEXT:
        return poppler_form_field_text_get_text(field);
    case POPPLER_FORM_FIELD_BUTTON:
        return poppler_form_field_button_get_state(field) ? g_strdup("ticked") : NULL;
    case POPPLER_FORM_FIELD_CHOICE:
        for (int i = 0; i < poppler_form_field_choice_get_n_items(field); i++)
            if (poppler_form_field_choice_is_item_selected(field, i))
                return poppler_form_field_choice_get_item(field, i);
        return poppler_form_field_choice_get_text(field);
    default:
        return NULL;
    }
}

static void add_fields(PopplerPage *page, Extract *extract)
{
    GList *fields = g_list_reverse(poppler_page_get_form_field_mapping(page));
    for (const GList *item = fields; item; item = item->next) {
        PopplerFormField *field = ((PopplerFormFieldMapping *)item->data)->field;
        g_autofree char *name = poppler_form_field_get_name(field);
        g_autofree char *value = field_value(field);
        g_autofree char *line = g_strdup_printf("[form field %s] %s", name ?: "", value ?: "");
        if (!text_is_empty(value))
            extract_add_line(extract, line);
    }
    poppler_page_free_form_field_mapping(fields);
}

static void add_notes(PopplerPage *page, Extract *extract)
{
    GList *notes = g_list_reverse(poppler_page_get_annot_mapping(page));
    for (const GList *item = notes; item; item = item->next) {
        PopplerAnnot *note = ((PopplerAnnotMapping *)item->data)->annot;
        g_autofree char *text = poppler_annot_get_contents(note);
        g_autofree char *line = g_strconcat("[note] ", text, NULL);
        if (!text_is_empty(text))
            extract_add_line(extract, line);
    }
    poppler_page_free_annot_mapping(notes);
}

static char *page_text(PopplerPage *page)
{
    g_autofree char *text = poppler_page_get_text(page);
    g_autofree PopplerRectangle *boxes = NULL;
    unsigned count = 0;
    poppler_page_get_text_layout(page, &boxes, &count);
    return page_layout(text ?: "", boxes, count);
}

/* Whether the page has text of its own. */
static bool add_page(PopplerDocument *document, int index, Extract *extract)
{
    g_autofree char *heading = g_strdup_printf("[page %d]", index + 1);
    extract_add_line(extract, heading);
    g_autoptr(GObject) owner = G_OBJECT(poppler_document_get_page(document, index));
    if (!owner)
        return false;
    PopplerPage *page = POPPLER_PAGE(owner);
    g_autofree char *text = page_text(page);
    bool has_text = *g_strchomp(text);
    if (has_text)
        extract_add_line(extract, text);
    add_fields(page, extract);
    add_notes(page, extract);
    return has_text;
}

bool extract_pdf(GBytes *content, Extract *extract, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GObject) owner = G_OBJECT(poppler_document_new_from_bytes(content, NULL, &cause));
    if (g_error_matches(cause, POPPLER_ERROR, POPPLER_ERROR_ENCRYPTED))
        return fail(error, ERROR_INVALID, "it is an encrypted PDF, which needs a password" NEXT_STEP ASK_FOR_UNLOCKED);
    PopplerDocument *document = POPPLER_DOCUMENT(owner);
    int pages = document ? poppler_document_get_n_pages(document) : 0;
    if (pages == 0)
        return fail(error, ERROR_INVALID, "it is a damaged PDF, of which no page can be read" NEXT_STEP ASK_FOR_WHOLE);
    ShortList blank = {0};
    int read = 0;
    for (; read < pages && !extract_is_full(extract); read++)
        if (!add_page(document, read, extract))
            short_list_add(&blank, "%d", read + 1);
    g_string_printf(extract->summary, "a PDF of %d page%s. Its pictures are not shown.", pages, pages == 1 ? "" : "s");
    if (blank.count == (size_t)pages)
        g_string_append(extract->summary, " It has no text, so it may be scanned.");
    if (blank.count > 0 && !extract->is_from_web)
        g_string_append(
            extract->summary,
            " To look at page N, run `pdftoppm -png -r 100 -f N -l N FILE /tmp/page`, and read that picture.");
    short_list_finish(&blank, "Pages with no text (scanned, blank or damaged)", extract);
    g_autofree char *place = g_strdup_printf("page %d", read);
    if (read < pages)
        extract_note_cut(extract, place);
    return true;
}
