-- The hashed dedupe keys that a run has used, each with the message that was sent for it.
CREATE TABLE dedupe_keys (
    run BIGINT NOT NULL, hash {key} NOT NULL, message_id {key} NOT NULL,
    PRIMARY KEY (run, hash)
) {clustered};
