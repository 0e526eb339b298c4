-- Whether the receiver also gets each command, changed file, brokered request and address.
ALTER TABLE exports ADD COLUMN sends_detail INTEGER NOT NULL DEFAULT 0;
