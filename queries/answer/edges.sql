-- The graph, in an order that does not depend on how it was computed.
FROM flow_edges ORDER BY session, seq, source, target, via;
