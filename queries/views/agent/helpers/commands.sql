-- What each process ran, from each successful exec and from what `attach` found.
--
-- program            as a person would name it, and `agent` if that is a known one
-- command            a shell's script without an agent's wrapper (`shell`), or else the arguments
-- script             the file that an interpreter was given, as it was typed
-- reads_code         it is an interpreter that takes its code from standard input
-- spellings          the command lines that a rule is matched against, the usual one first
-- typed              the program and its arguments, without an interpreter
-- helper             it runs `agentlog hook` or `agentlog grant`, and nothing else
-- housekeeping       agents run it for themselves, to learn about their surroundings
-- skips_permissions  the option by which it turns an agent's permission checks off
-- remote_change      `ordinary` or `forced`, if it changes another system
CREATE TABLE runs AS
SELECT session, seq, time, process, kind = 'adopt' AS adopted, unnest(from_json(describe_run(data::VARCHAR), '{
    "program": "VARCHAR", "agent": "VARCHAR", "command": "VARCHAR", "shell": "BOOLEAN",
    "script": "VARCHAR", "reads_code": "BOOLEAN", "spellings": ["VARCHAR"], "typed": "VARCHAR",
    "call_ids": ["VARCHAR"], "helper": "BOOLEAN", "housekeeping": "BOOLEAN",
    "skips_permissions": "VARCHAR", "install_script": "VARCHAR", "remote_change": "VARCHAR"
}'))
FROM lines
WHERE (kind = 'exec' AND (data ->> 'error') IS NULL) OR (kind = 'adopt' AND (data ->> 'exe') IS NOT NULL);

-- Those that were seen to start.
CREATE TABLE commands AS
SELECT *, seq = min(seq) OVER (PARTITION BY session, process) AS first FROM runs WHERE NOT adopted;
