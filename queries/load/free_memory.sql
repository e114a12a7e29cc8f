-- Back to DuckDB's own limit, which is most of the machine's memory.
RESET memory_limit;
