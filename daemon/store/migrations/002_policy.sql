-- Every approval and revocation of a project's policy file. A project's last row is in force.
CREATE TABLE approvals (
  id INTEGER PRIMARY KEY,
  project TEXT NOT NULL,
  time INTEGER NOT NULL,
  revoked INTEGER NOT NULL,
  content BLOB  -- NULL for a revocation, and where the file's removal was approved
);
CREATE INDEX approvals_by_project ON approvals (project, id);

-- Unapproved versions that narrowed a session. They hold until the next approval.
CREATE TABLE held_policies (
  id INTEGER PRIMARY KEY,
  project TEXT NOT NULL,
  content BLOB NOT NULL
);
CREATE INDEX held_policies_by_project ON held_policies (project, id);

CREATE TABLE pinned_remotes (
  project TEXT PRIMARY KEY,
  urls TEXT NOT NULL  -- one a line
) WITHOUT ROWID;

-- The last good set of each team. Who belongs to a team is kept in files.
CREATE TABLE team_sets (
  team TEXT PRIMARY KEY,
  first_key TEXT NOT NULL,  -- public keys in base64: as joined, and after any rotations
  pinned_key TEXT NOT NULL,
  version INTEGER NOT NULL,
  manifest_sha256 TEXT NOT NULL,
  synced INTEGER NOT NULL,
  files BLOB NOT NULL  -- a v1.FetchedSet
);

CREATE TABLE team_syncs (
  team TEXT PRIMARY KEY,
  next_time INTEGER NOT NULL,
  failures INTEGER NOT NULL,
  error TEXT NOT NULL,
  fix TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE exports (
  team TEXT PRIMARY KEY,  -- empty for the user's own
  endpoint TEXT NOT NULL,
  headers TEXT NOT NULL,     -- "Name: value", one a line
  cursor INTEGER NOT NULL,   -- the last record that the receiver has taken
  delivered INTEGER NOT NULL DEFAULT 0,
  error TEXT NOT NULL DEFAULT ''
) WITHOUT ROWID;
