-- Each sink that an origin's data can reach, with the way there. The program fills this.
-- `seq` is the sink's line. `inherited` means that a step went from a parent to a child's arguments.
CREATE TABLE arrivals (session VARCHAR, origin BIGINT, via VARCHAR, seq BIGINT, inherited BOOLEAN, path VARCHAR);
