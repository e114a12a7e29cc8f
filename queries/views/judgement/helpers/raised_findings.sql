-- What the rules raised, and the silences that apply to it. The program fills these.
CREATE TABLE raised_findings (
    session VARCHAR NOT NULL,
    seq BIGINT NOT NULL,
    time TIMESTAMP NOT NULL,
    process BIGINT,
    rule VARCHAR NOT NULL,
    severity VARCHAR CHECK (severity IN ('high', 'medium', 'low')),
    summary VARCHAR NOT NULL,
    subject VARCHAR,
    evidence BIGINT[],
    certainty VARCHAR CHECK (certainty IN ('seen', 'could', 'opened')),
    path VARCHAR[]
);

CREATE TABLE finding_rules (rule VARCHAR, severity VARCHAR, technique VARCHAR, explanation VARCHAR);

CREATE TABLE silences (rule VARCHAR, subject VARCHAR, reason VARCHAR);
