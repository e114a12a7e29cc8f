-- Each run of lines that a bundle withholds, or that damage took. The program fills this.
-- Damage leaves no `kind`.
CREATE TABLE missing_lines (session VARCHAR, kind VARCHAR, first_seq BIGINT, last_seq BIGINT);
