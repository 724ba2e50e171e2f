-- A scan sends nothing, so one may be open beside a paused run on the same queue.
ALTER TABLE runs ADD is_scan BIGINT NOT NULL DEFAULT 0;
DROP INDEX runs_open_lock;
DROP INDEX runs_open_scope;
CREATE UNIQUE INDEX runs_open_lock ON runs (lock_name, is_scan) WHERE ended_at = 0;
CREATE UNIQUE INDEX runs_open_scope ON runs (scope, is_scan) WHERE ended_at = 0;

-- A snapshot names its DLQ. If its scan was cut short, snapshot_total is about how many messages that held.
ALTER TABLE logs ADD snapshot_of TEXT NOT NULL DEFAULT '';
ALTER TABLE logs ADD snapshot_total BIGINT NOT NULL DEFAULT 0;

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

-- A snapshot or a temporary log is deleted at this time.
ALTER TABLE logs ADD expires_at BIGINT NOT NULL DEFAULT 0;

-- What people did outside any run, as JSON.
CREATE TABLE actions (id {serial}, done_at BIGINT NOT NULL, data TEXT NOT NULL);

-- The latest verdict on a run, as JSON, and the rows of the messages that it found back in the DLQ.
CREATE TABLE verdicts (run BIGINT NOT NULL PRIMARY KEY, data TEXT NOT NULL);
CREATE TABLE returned (
    run BIGINT NOT NULL, page BIGINT NOT NULL, place BIGINT NOT NULL, data TEXT NOT NULL,
    PRIMARY KEY (run, page, place)
) {clustered};
