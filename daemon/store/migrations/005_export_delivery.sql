-- Whom to trust: a file on this machine, or certificates in PEM.
ALTER TABLE exports ADD COLUMN ca_file TEXT NOT NULL DEFAULT '';
ALTER TABLE exports ADD COLUMN authorities TEXT NOT NULL DEFAULT '';
ALTER TABLE exports ADD COLUMN fix TEXT NOT NULL DEFAULT '';
-- Records that the receiver turned down for good, the latest reason, and how many of them a flush
-- has reported.
ALTER TABLE exports ADD COLUMN rejected INTEGER NOT NULL DEFAULT 0;
ALTER TABLE exports ADD COLUMN rejection TEXT NOT NULL DEFAULT '';
ALTER TABLE exports ADD COLUMN reported INTEGER NOT NULL DEFAULT 0;
