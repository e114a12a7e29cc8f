-- Describes the rules in $rules, a JSON list.
INSERT INTO finding_rules BY NAME
SELECT unnest(from_json(
    $rules, '[{"rule": "VARCHAR", "severity": "VARCHAR", "technique": "VARCHAR", "explanation": "VARCHAR"}]'
), recursive := true);
