-- One row, if the query $sql has any.
SELECT true AS found FROM query($sql) LIMIT 1;
