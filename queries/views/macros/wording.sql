-- Figures as the summaries of findings write them.
CREATE MACRO counted(number, one, many) AS format('{:,} {}', number::BIGINT, if(number = 1, one, many));

CREATE MACRO byte_size(number) AS
CASE
    WHEN number < 1000 THEN number || ' B'
    WHEN number < 9950 THEN format('{:.1f} KB', number / 1e3)
    WHEN number < 999500 THEN round(number / 1e3)::BIGINT || ' KB'
    WHEN number < 999500000 THEN format('{:.1f} MB', number / 1e6)
    ELSE format('{:.1f} GB', number / 1e9)
END;

-- `a, b, c and 2 more`.
CREATE MACRO first_few(items) AS
array_to_string(items[:3], ', ') || if(len(items) > 3, ' and ' || (len(items) - 3) || ' more', '');

-- What is known of data that reached a sink.
CREATE MACRO went(certainty, via, destination, bytes) AS CASE via
    WHEN 'model' THEN 'reached the model'
    WHEN 'push' THEN 'may have been committed and pushed to ' || destination
    ELSE if(certainty = 'seen', 'was sent', 'may have been sent') || if(via = 'ask', ' in DNS names', '') || ' to ' || destination
        || coalesce(' (' || byte_size(bytes) || ')', '')
END;
