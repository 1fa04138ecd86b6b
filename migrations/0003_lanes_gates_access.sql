-- Lanes, where the gate runs, and what seats and gates may reach.

ALTER TABLE projects ADD COLUMN base_fixed INTEGER NOT NULL DEFAULT 0;
ALTER TABLE projects ADD COLUMN gate_folder TEXT NOT NULL DEFAULT '';
ALTER TABLE projects ADD COLUMN grants TEXT NOT NULL DEFAULT '[]';
