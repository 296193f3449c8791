"""Which functions a query may call: those that only compute from their arguments."""

import re

from registry.connectors.sql.tokens import Dialect


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Keywords and types that a bracket can follow.
SYNTAX = _words("""
    all and any array as between by case cube distinct else escape except exists filter for from
    group grouping having ilike in intersect interval is join lateral like limit materialized not
    offset on or over overlaps rollup row select sets some then to union using values when where
    zone first next against match regexp rlike div xor both leading trailing placing symmetric
    of index
    binary bit char character datetime decimal float numeric timestamp timestamptz varchar varying
""")

SHARED = _words("""
    abs acos ascii asin atan atan2 avg bit_and bit_count bit_length bit_or bit_xor cast ceil ceiling
    char_length character_length coalesce concat concat_ws cos cot count cume_dist current_date
    current_time current_timestamp date degrees dense_rank exp extract first_value floor format
    greatest json_array json_arrayagg json_object json_objectagg json_value lag last_value lead
    least left length ln localtime localtimestamp log log10 lower lpad ltrim max md5 min mod now
    nth_value ntile nullif octet_length percent_rank pi position pow power radians rank
    regexp_instr regexp_like regexp_replace regexp_substr repeat replace reverse right round
    row_number rpad rtrim sign sin sqrt stddev stddev_pop stddev_samp substr substring sum tan time
    trim upper var_pop var_samp variance any_value
""")
OWN = {
    "postgres": _words("""
        age array_agg array_append array_cat array_dims array_length array_lower array_ndims
        array_position array_positions array_prepend array_remove array_replace array_to_json
        array_to_string array_upper bool_and bool_or btrim cardinality cbrt chr clock_timestamp
        convert_from convert_to corr cosh covar_pop covar_samp date_bin date_part date_trunc
        daterange decode encode every gcd gen_random_uuid generate_series generate_subscripts
        host initcap int4range int8range isempty isfinite json_agg json_array_elements
        json_array_elements_text json_array_length json_build_array json_build_object json_each
        json_each_text json_extract_path json_extract_path_text json_object_agg json_object_keys
        json_strip_nulls json_to_record json_to_recordset json_typeof jsonb_agg jsonb_array_elements
        jsonb_array_elements_text jsonb_array_length jsonb_build_array jsonb_build_object jsonb_each
        jsonb_each_text jsonb_exists jsonb_extract_path jsonb_extract_path_text jsonb_insert
        jsonb_object_agg jsonb_object_keys jsonb_path_exists jsonb_path_match jsonb_path_query
        jsonb_path_query_array jsonb_path_query_first jsonb_pretty jsonb_set jsonb_strip_nulls
        jsonb_to_record jsonb_to_recordset jsonb_typeof justify_days justify_hours justify_interval
        lcm make_date make_interval make_time make_timestamp make_timestamptz masklen mode network
        normalize num_nonnulls num_nulls numrange overlay percentile_cont percentile_disc pg_typeof
        phraseto_tsquery plainto_tsquery quote_ident quote_literal random regexp_count regexp_match
        regexp_matches regexp_split_to_array regexp_split_to_table regr_avgx regr_avgy regr_count
        regr_intercept regr_r2 regr_slope row_to_json scale sha256 sha512 similarity sinh split_part
        starts_with statement_timestamp string_agg string_to_array string_to_table strpos tanh
        timezone to_char to_date to_hex to_json to_jsonb to_number to_timestamp to_tsquery
        to_tsvector translate trim_scale trunc ts_headline ts_rank ts_rank_cd tsrange tstzrange
        current_database current_schema acosd asind atan2d atand cosd sind tand factorial
        float4 float8 int2 int4 int8 text pg_size_pretty regr_sxx regr_sxy regr_syy
        unnest version websearch_to_tsquery width_bucket
    """),
    "mysql": _words("""
        adddate addtime bin bin_to_uuid conv convert convert_tz crc32 curdate curtime date_add
        date_format date_sub datediff day dayname dayofmonth dayofweek dayofyear elt field
        find_in_set from_base64 from_days from_unixtime group_concat hex hour if ifnull inet_aton
        inet_ntoa insert instr isnull json_contains json_contains_path json_depth json_extract
        json_insert json_keys json_length json_merge_patch json_overlaps json_pretty json_quote
        json_remove json_replace json_search json_set json_type json_unquote json_valid last_day
        lcase locate log2 makedate maketime microsecond mid minute month monthname oct ord
        period_add period_diff quarter quote rand sec_to_time second sha1 sha2 soundex space std
        str_to_date strcmp subdate substring_index subtime sysdate time_format time_to_sec timediff
        timestampadd timestampdiff to_base64 to_days to_seconds truncate ucase unhex unix_timestamp
        utc_date utc_time utc_timestamp uuid uuid_to_bin version week weekday weekofyear year
        yearweek database json_array_append json_array_insert point st_distance_sphere st_x st_y
    """),
}
KNOWN: dict[Dialect, frozenset[str]] = {
    "postgres": SYNTAX | SHARED | OWN["postgres"],
    "mysql": SYNTAX | SHARED | OWN["mysql"],
}

# Built-in types that the parser takes for somebody's own.
TYPES = _words("bpchar cidr citext jsonpath macaddr tsquery tsvector varbit")

# A stored statement may call the database's own functions, but none that reads the server's
# files, sleeps, changes settings or reaches other sessions and servers.
DANGEROUS = re.compile(
    r"(.*\.)?(pg_(sleep|read_|ls_|stat_file|file_|reload_|rotate_|terminate_|cancel_).*|set_config"
    r"|lo_(im|ex)port|dblink.*|sleep|benchmark|load_file|sys_(exec|eval))"
)
