-- What deserves a look, by the rules that `agentlog findings --list` describes.
CREATE VIEW findings AS
SELECT * EXCLUDE (silenced) FROM all_findings WHERE silenced IS NULL;
