-- The audit log. daemon/audit/chain.h says how the hashes are made.
CREATE TABLE records (
  sequence INTEGER PRIMARY KEY,
  time INTEGER NOT NULL,  -- microseconds since the epoch
  session TEXT NOT NULL,  -- empty outside a session
  kind INTEGER NOT NULL,  -- RecordKind
  body BLOB NOT NULL,     -- a v1.RecordBody
  hash BLOB NOT NULL,
  -- Of a denial, taken from its body for the indexes. Repeats have the same fold.
  fold INTEGER,
  quiet INTEGER,
  repeats INTEGER
);
CREATE INDEX records_by_session ON records (session, kind, fold);
CREATE INDEX denials_by_time ON records (quiet, time) WHERE fold IS NOT NULL;

-- What retention leaves of a record while older ones are still kept.
CREATE TABLE erased_records (
  sequence INTEGER PRIMARY KEY,
  time INTEGER NOT NULL,
  session TEXT NOT NULL,
  kind INTEGER NOT NULL,
  body_digest BLOB NOT NULL,
  hash BLOB NOT NULL
);

-- One row: the last record that retention removed altogether, and the last one appended.
CREATE TABLE chain (
  base_sequence INTEGER NOT NULL,
  base_hash BLOB NOT NULL,
  head_sequence INTEGER NOT NULL,
  head_hash BLOB NOT NULL
);
INSERT INTO chain VALUES (0, zeroblob(32), 0, zeroblob(32));

CREATE TABLE session_policies (
  sha256 TEXT PRIMARY KEY,
  policy BLOB NOT NULL  -- a v1.Policy
);

-- Bookkeeping, outside the chain.
CREATE TABLE sessions (
  id TEXT PRIMARY KEY,
  workdir TEXT NOT NULL,
  policy_sha256 TEXT NOT NULL,
  started INTEGER NOT NULL,
  first_sequence INTEGER NOT NULL,
  state INTEGER NOT NULL DEFAULT 1,  -- v1.SessionState
  last_time INTEGER NOT NULL DEFAULT 0,
  spool_offset INTEGER NOT NULL DEFAULT 0,
  kept_records INTEGER NOT NULL DEFAULT 0,
  kept_bytes INTEGER NOT NULL DEFAULT 0,
  denials INTEGER NOT NULL DEFAULT 0,
  unrecorded INTEGER NOT NULL DEFAULT 0,
  unchained INTEGER NOT NULL DEFAULT 0  -- of those, the ones that no record counts yet
) WITHOUT ROWID;
CREATE INDEX sessions_by_start ON sessions (started);
CREATE INDEX sessions_by_policy ON sessions (policy_sha256);
CREATE INDEX running_sessions ON sessions (started) WHERE state = 1;
CREATE INDEX incomplete_sessions ON sessions (last_time) WHERE unrecorded > 0;
