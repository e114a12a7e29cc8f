-- Runs one rule. `query` takes a single SELECT, so no rule can change what another raised.
INSERT INTO raised_findings BY NAME
SELECT $rule AS rule, * FROM query($sql);
