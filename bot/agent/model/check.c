#include "bot/agent/model/check.h"

#include "bot/agent/model/model.h"

enum { CHECK_OUTPUT_TOKENS = 64 };

json_t *model_check(Store *store, Config *config, Connections *connections, Wait wait, GError **error)
{
    g_autoptr(Model) model = model_open(store, config, connections, NULL, error);
    if (!model)
        return NULL;
    model->output_tokens = CHECK_OUTPUT_TOKENS;
    model->retries = 0;
    json_auto_t *items = json_pack("[{s:s, s:s}]", "role", "user", "text", "Reply with the word OK.");
    ModelRequest request = {.system = "This is a test of the connection.", .items = items};
    Usage spent = {0};
    g_autoptr(ModelReply) reply = model_send(model, &request, &spent, wait, error);
    if (!reply || !usage_record(store, 0, 0, &spent, error))
        return NULL;
    return json_pack(
        "{s:s, s:b, s:o*}", "model", model->name, "free", spent.cost_micros == 0, "assumed_price",
        model->price.is_assumed ? json_sprintf("$%g in and $%g out", model->price.input, model->price.output) : NULL);
}
