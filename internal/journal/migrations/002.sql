-- The hashed dedupe keys that a run has used, each with the message that was sent for it.
CREATE TABLE dedupe_keys (
    run BIGINT NOT NULL, hash {key} NOT NULL, message_id {key} NOT NULL,
    PRIMARY KEY (run, hash)
) {clustered};

-- Entries of the first format do not name their queue. These are the queues whose runs may have
-- written them, and an entry's fingerprint proves which one did. Runs are pruned, and these rows are not.
CREATE TABLE log_sources (log BIGINT NOT NULL, queue TEXT NOT NULL, PRIMARY KEY (log, queue)) {clustered};
INSERT INTO log_sources (log, queue)
    SELECT DISTINCT l.id, r.scope FROM logs l JOIN runs r ON r.spec LIKE '%"write_log":' || l.id || '%';

-- A temporary log is deleted at this time, unless its user renews it.
ALTER TABLE logs ADD expires_at BIGINT NOT NULL DEFAULT 0;
