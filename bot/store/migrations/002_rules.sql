CREATE TABLE rules (
    version INTEGER PRIMARY KEY,
    document JSON_TEXT NOT NULL,
    actor TEXT NOT NULL,
    summary TEXT NOT NULL,
    created_ms INTEGER NOT NULL
);

CREATE TABLE history (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at_ms INTEGER NOT NULL,
    thread INTEGER,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    subject TEXT NOT NULL,
    detail JSON_TEXT,
    outcome TEXT NOT NULL, -- 'done', or the refusal's code
    reason TEXT,
    next TEXT,
    rules_version INTEGER NOT NULL
);
CREATE INDEX history_by_thread ON history (thread, id);
CREATE INDEX history_by_time ON history (at_ms);

CREATE TABLE usage (
    id INTEGER PRIMARY KEY,
    at_ms INTEGER NOT NULL,
    thread INTEGER NOT NULL,
    turn INTEGER NOT NULL,
    model TEXT,
    input_tokens INTEGER NOT NULL,
    cache_read_tokens INTEGER NOT NULL,
    cache_write_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cost_micros INTEGER NOT NULL,
    code_ms INTEGER NOT NULL
);
CREATE INDEX usage_by_turn ON usage (thread, turn);

-- Running totals by UTC day, so that a budget check costs the same at the month's end as at its start.
CREATE TABLE usage_days (day TEXT PRIMARY KEY, cost_micros INTEGER NOT NULL, code_ms INTEGER NOT NULL) WITHOUT ROWID;
CREATE TRIGGER usage_adds_to_day AFTER INSERT ON usage BEGIN
    INSERT INTO usage_days VALUES (date(new.at_ms / 1000, 'unixepoch'), new.cost_micros, new.code_ms)
    ON CONFLICT DO UPDATE SET cost_micros = cost_micros + new.cost_micros, code_ms = code_ms + new.code_ms;
END;

CREATE TABLE sessions (month TEXT NOT NULL, thread INTEGER NOT NULL, PRIMARY KEY (month, thread)) WITHOUT ROWID;

-- Running totals for the usage page, so that it costs the same however many threads there are.
CREATE TABLE usage_models (
    day TEXT NOT NULL,
    model TEXT NOT NULL,
    requests INTEGER NOT NULL,
    input_tokens INTEGER NOT NULL,
    cache_read_tokens INTEGER NOT NULL,
    cache_write_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cost_micros INTEGER NOT NULL,
    PRIMARY KEY (day, model)
) WITHOUT ROWID;

CREATE TABLE usage_threads (
    month TEXT NOT NULL,
    thread INTEGER NOT NULL,
    cost_micros INTEGER NOT NULL,
    code_ms INTEGER NOT NULL,
    PRIMARY KEY (month, thread)
) WITHOUT ROWID;
CREATE INDEX usage_threads_by_cost ON usage_threads (month, cost_micros, code_ms);

CREATE TRIGGER usage_adds_to_model AFTER INSERT ON usage WHEN new.model IS NOT NULL BEGIN
    INSERT INTO usage_models VALUES (date(new.at_ms / 1000, 'unixepoch'), new.model, 1, new.input_tokens,
                                     new.cache_read_tokens, new.cache_write_tokens, new.output_tokens, new.cost_micros)
    ON CONFLICT DO UPDATE SET requests = requests + 1,
                              input_tokens = input_tokens + new.input_tokens,
                              cache_read_tokens = cache_read_tokens + new.cache_read_tokens,
                              cache_write_tokens = cache_write_tokens + new.cache_write_tokens,
                              output_tokens = output_tokens + new.output_tokens,
                              cost_micros = cost_micros + new.cost_micros;
END;

CREATE TRIGGER usage_adds_to_thread AFTER INSERT ON usage BEGIN
    INSERT INTO usage_threads
    VALUES (strftime('%Y-%m', new.at_ms / 1000, 'unixepoch'), new.thread, new.cost_micros, new.code_ms)
    ON CONFLICT DO UPDATE SET cost_micros = cost_micros + new.cost_micros, code_ms = code_ms + new.code_ms;
END;
