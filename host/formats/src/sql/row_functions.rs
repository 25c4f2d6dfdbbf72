//! The functions that can turn one row into several, as they do in PostgreSQL.

use super::Dialect;

/// PostgreSQL's own, in a script that is only taken for MySQL's. One that starts with `_` is the end of a name.
const GIVING_ROWS: &str = "generate_series generate_subscripts unnest _to_table regexp_matches _array_elements \
    _array_elements_text _each _each_text _object_keys _recordset jsonb_path_query";

/// What can stand before a parenthesis in PostgreSQL and surely gives no rows: keywords, types and functions.
const GIVING_ONE_VALUE: &str = "values select where and or not in exists any all some as on case when then else is like \
    ilike between distinct set union from by limit conflict returning row array cast over filter \
    numeric decimal char character varchar varying bit varbit float time timestamp timestamptz interval \
    coalesce nullif greatest least extract substring substr position overlay trim btrim ltrim rtrim lower upper initcap \
    concat concat_ws format left right lpad rpad repeat replace regexp_replace split_part length char_length chr md5 \
    sha256 encode decode convert_to convert_from abs ceil floor round trunc mod power sqrt random count min max sum avg \
    now clock_timestamp current_timestamp localtimestamp date date_trunc date_part make_date make_interval to_char \
    to_date to_number to_timestamp gen_random_uuid uuid_generate_v4 nextval currval lastval setval current_setting \
    to_json to_jsonb json_build_object jsonb_build_object json_build_array jsonb_build_array string_to_array";

/// Whether a call of a name may give several rows. Anyone can write such a function, so in doubt it may.
pub(super) fn may_give_rows(name: &str, dialect: Dialect) -> bool {
    let name = name.to_ascii_lowercase();
    match dialect {
        Dialect::Postgres => !GIVING_ONE_VALUE.split(' ').any(|known| known == name),
        Dialect::Mysql => GIVING_ROWS
            .split(' ')
            .any(|known| known == name || known.starts_with('_') && name.ends_with(known)),
        Dialect::Sqlite => false,
    }
}
