-- The id of the tool call that a person names.
FROM named_call($call);
