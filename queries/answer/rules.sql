-- The rules that have run so far.
SELECT rule FROM finding_rules;
