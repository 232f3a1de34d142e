-- The first format. Never edit it: add a migration.
--
-- `digest`, `scope`, `context` and `name` are hashes, so a key of any length fits an index.
-- `updated` is in microseconds; other times are in milliseconds, on the database's clock.

CREATE TABLE a2akit_tasks (
    number {serial_key},
    digest {bytes} NOT NULL UNIQUE, -- of tenant, owner and id
    scope {bytes} NOT NULL,         -- of tenant and owner
    context {bytes} NOT NULL,       -- of tenant, owner and context id
    tenant {bytes} NOT NULL,
    owner {bytes} NOT NULL,
    id {bytes} NOT NULL,
    sequence BIGINT NOT NULL,
    messages BIGINT NOT NULL,
    bytes BIGINT NOT NULL,
    state BIGINT NOT NULL,
    updated BIGINT NOT NULL,
    listed BIGINT NOT NULL,
    has_webhooks BIGINT NOT NULL,
    lease BIGINT,
    expires BIGINT,
    folded BIGINT NOT NULL,         -- how many entries the snapshot covers
    finished BIGINT,
    untrimmed BIGINT                -- `finished`, until the entries in the snapshot are dropped
);
CREATE INDEX a2akit_tasks_listed ON a2akit_tasks (scope, state, updated) WHERE listed = 1;
CREATE INDEX a2akit_tasks_context ON a2akit_tasks (context, updated);
CREATE INDEX a2akit_tasks_expires ON a2akit_tasks (expires) WHERE expires IS NOT NULL;
CREATE INDEX a2akit_tasks_finished ON a2akit_tasks (finished) WHERE finished IS NOT NULL;
CREATE INDEX a2akit_tasks_untrimmed ON a2akit_tasks (untrimmed) WHERE untrimmed IS NOT NULL;

-- A positive `place` holds the entries of one commit, and is the sequence number of the last.
-- Place 0 is the snapshot without its artifacts, -1 those artifacts, and -2 the private record.
CREATE TABLE a2akit_records (
    task BIGINT NOT NULL,
    place BIGINT NOT NULL,
    only_artifacts BIGINT NOT NULL,
    body {bytes} NOT NULL,
    PRIMARY KEY (task, place)
);

CREATE TABLE a2akit_contexts (
    context {bytes} NOT NULL PRIMARY KEY,
    written BIGINT NOT NULL,
    body {bytes} NOT NULL
);

CREATE TABLE a2akit_webhooks (
    task BIGINT NOT NULL,
    name {bytes} NOT NULL,
    delivered BIGINT NOT NULL,
    head BIGINT NOT NULL,
    failures BIGINT NOT NULL,
    due BIGINT NOT NULL,
    lease BIGINT,
    body {bytes} NOT NULL,
    PRIMARY KEY (task, name)
);
CREATE INDEX a2akit_webhooks_due ON a2akit_webhooks (due) WHERE delivered < head;

-- How many listed tasks a scope has in a state: the sum over its shards.
-- The scope of all zeros counts every finished task.
CREATE TABLE a2akit_counts (
    scope {bytes} NOT NULL,
    state BIGINT NOT NULL,
    shard BIGINT NOT NULL,
    tasks BIGINT NOT NULL,
    PRIMARY KEY (scope, state, shard)
);
