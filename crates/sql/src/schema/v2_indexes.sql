-- The rest of the second format, which needs `tenant_digest` filled in.

INSERT INTO a2akit_finished
SELECT tenant_digest, owner_digest, 0, count(*) FROM a2akit_tasks WHERE finished IS NOT NULL
GROUP BY tenant_digest, owner_digest;

CREATE INDEX a2akit_tasks_queued ON a2akit_tasks (tenant_digest, updated)
    WHERE state = 1 AND lease IS NULL;
CREATE INDEX a2akit_tasks_tenant_expires ON a2akit_tasks (tenant_digest, expires, owner_digest)
    WHERE expires IS NOT NULL;
CREATE INDEX a2akit_tasks_tenant_finished ON a2akit_tasks (tenant_digest, finished)
    WHERE finished IS NOT NULL;
CREATE INDEX a2akit_tasks_owner_finished ON a2akit_tasks (owner_digest, finished)
    WHERE finished IS NOT NULL;
CREATE INDEX a2akit_tasks_compaction ON a2akit_tasks (number) WHERE needs_compaction = 1;
