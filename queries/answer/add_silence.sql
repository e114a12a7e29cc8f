-- With no subject, it covers every finding of its rule.
INSERT INTO silences VALUES ($rule, coalesce($subject, '*'), $reason);
