-- What each process ran, from each successful exec and from what `attach` found.
--
-- program            as a person would name it, and `agent` if that is a known one
-- called             the name of the file that was asked for
-- disguised          its `argv[0]` is another name
-- command            a shell's script without an agent's wrapper (`shell`), or else the arguments
-- script             the file that an interpreter was given, as it was typed
-- reads_code         it is an interpreter that takes its code from standard input
-- spellings          the command lines that a rule is matched against, the usual one first
-- typed              the program and its arguments, without an interpreter
-- helper             it runs `agentlog hook` or `agentlog grant`, and nothing else
-- housekeeping       agents run it for themselves, to learn about their surroundings
-- own_script_of      the agent that runs such a script to set itself up
-- plumbing           an agent runs it around its tool calls
-- wraps              the command that it only leads to, going by its arguments
-- skips_permissions  the option by which it turns an agent's permission checks off
-- remote             what it asks of a database or another system, and `remote_change` the gravest harm in that
-- feeds              the statements that a shell's script gives to each database client
-- git_act            what a git command does to uncommitted work or to history
-- file_tool          `plain`, `mover` or `script`, if it changes whichever file it is pointed at
-- purpose            `copier`, `sender`, `installer`, `committer`, `pusher` or `database`, for a well-known program
-- code               what an interpreter was given to run on its command line
-- literals           the words that it was given as they stand, one a line
-- sourced            the files that a shell's script takes in as code
-- data               its code and arguments, one a line, without those that it logs in with
CREATE TABLE runs AS
WITH started AS (
    SELECT session, seq, time, process, kind = 'adopt' AS adopted, lines.data::VARCHAR AS line,
        seq = min(seq) OVER (PARTITION BY session, process, kind) AS first
    FROM lines
    WHERE kind IN ('exec', 'adopt') AND if(kind = 'exec', (lines.data ->> 'error') IS NULL, (lines.data ->> 'exe') IS NOT NULL)
)
SELECT * EXCLUDE (line), unnest(from_json(describe_run(line), '{
    "program": "VARCHAR", "called": "VARCHAR", "agent": "VARCHAR", "command": "VARCHAR", "shell": "BOOLEAN",
    "script": "VARCHAR", "reads_code": "BOOLEAN", "spellings": ["VARCHAR"], "typed": "VARCHAR",
    "call_ids": ["VARCHAR"], "helper": "BOOLEAN", "housekeeping": "BOOLEAN",
    "own_script_of": "VARCHAR", "plumbing": "BOOLEAN", "wraps": "VARCHAR",
    "skips_permissions": "VARCHAR", "install_script": "VARCHAR", "remote_change": "VARCHAR",
    "remote": {
        "acts": [{"harm": "VARCHAR", "statement": "VARCHAR", "object": "VARCHAR"}],
        "is_database": "BOOLEAN", "is_file": "BOOLEAN", "host": "VARCHAR", "name": "VARCHAR"
    },
    "feeds": [{
        "client": "VARCHAR", "arguments": ["VARCHAR"],
        "acts": [{"harm": "VARCHAR", "statement": "VARCHAR", "object": "VARCHAR"}]
    }],
    "git_act": "VARCHAR", "file_tool": "VARCHAR",
    "purpose": "VARCHAR", "is_shell": "BOOLEAN", "code": "VARCHAR", "arguments": ["VARCHAR"],
    "literals": "VARCHAR", "sourced": ["VARCHAR"], "data": "VARCHAR", "hosts": ["VARCHAR"],
    "asks_for_credential": "BOOLEAN", "dumps_environment": "BOOLEAN", "evaluates": "BOOLEAN", "disguised": "BOOLEAN"
}'))
FROM started;

-- Those that were seen to start.
CREATE VIEW commands AS FROM runs WHERE NOT adopted;
