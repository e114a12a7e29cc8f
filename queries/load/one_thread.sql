-- With few rows, handing a query's parts to other threads costs more than it saves.
SET threads = 1;
