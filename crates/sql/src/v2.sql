ALTER TABLE a2akit_tasks ADD COLUMN tenant_digest {bytes};
CREATE INDEX a2akit_tasks_queued ON a2akit_tasks (tenant_digest, updated)
    WHERE state = 1 AND lease IS NULL;
CREATE INDEX a2akit_tasks_overdue ON a2akit_tasks (tenant_digest, expires)
    WHERE expires IS NOT NULL;
