-- Remotes that a launch saw in a directory, beyond its pins. A team's restrictions follow them
-- until the next approval there.
CREATE TABLE seen_remotes (
  project TEXT NOT NULL,
  url TEXT NOT NULL,
  PRIMARY KEY (project, url)
) WITHOUT ROWID;
