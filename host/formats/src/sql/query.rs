//! The statements that a server answers: draws, and what drivers and pools send.

use seqmark_core::{Code, Count, Error, Name, Result, refuse};

use super::cursor::Cursor;
use super::lexer::{End, Kind, Lexer};

/// As in MySQL.
const COLUMNS_MAX: usize = 4_096;
const SHOWN_CHARS_MAX: usize = 60;
/// A server's time zone is UTC, so they are all one.
const CLOCKS: [&str; 5] = ["NOW", "UTC_TIMESTAMP", "CURRENT_TIMESTAMP", "SYSDATE", "LOCALTIMESTAMP"];

/// A statement that can be answered.
#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    /// One row.
    Select(Vec<Column>),
    /// `SET`, `USE`, `COMMIT` and the like, which mean nothing here. It may switch autocommit.
    Nothing(Option<bool>),
    /// `SHOW VARIABLES`, with the names or LIKE patterns that it mentions.
    ShowVariables(Vec<String>),
    /// A `SHOW` of something that a Seqmark server has none of.
    ShowNone,
}

/// One value to select.
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    /// Its alias, or its own text.
    pub label: String,
    /// What it is.
    pub expression: Expression,
}

/// What can be selected.
#[derive(Clone, Debug, PartialEq)]
pub enum Expression {
    /// `NEXT VALUE FOR x` or `NEXTVAL(x)`.
    Next(Name),
    /// `NEXT n VALUES FROM x`.
    NextMany(Name, Count),
    /// `PREVIOUS VALUE FOR x` or `LASTVAL(x)`.
    Previous(Name),
    /// `LAST_INSERT_ID()`.
    LastInsertId,
    /// `mycat_seq_nextval('x')`.
    MycatNext(Name),
    /// `mycat_seq_currval('x')`.
    MycatCurrent(Name),
    /// `mycat_seq_setval('x', n)`.
    MycatSet(Name, i64),
    /// `@@name`, in lower case. The clock has names too: `now()`, and `timediff()` for its offset from UTC.
    Variable(String),
    /// `USER()`.
    User,
    /// `DATABASE()`.
    Database,
    /// `CONNECTION_ID()`.
    ConnectionId,
    /// A number as it is.
    Integer(i64),
    /// A string as it is.
    Text(String),
}

/// A statement, and what it does to its connection.
#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    /// What to answer.
    pub statement: Statement,
    /// The database that a `USE` chooses.
    pub database: Option<String>,
    /// Whether a transaction is open afterwards, if it begins or ends one.
    pub is_in_transaction: Option<bool>,
}

/// Reads a query's statements. One that cannot be answered fails them all, so nothing is drawn.
/// Its error has the code `Other`. The text is under 4 GiB.
pub fn parse_queries(text: &[u8]) -> Result<Vec<Query>> {
    let (lexer, mut tokens, mut statements, mut at) = (Lexer::default(), Vec::new(), Vec::new(), Some(0));
    while let Some(start) = at {
        at = match lexer.statement(text, start, &mut tokens) {
            End::Delimited(end) => Some(end),
            End::Open => None,
            End::Inside(what, _) => refuse!(Invalid, "a {what} is never closed"),
        };
        let mut cursor = Cursor { text, tokens: &tokens };
        if !cursor.is_empty() {
            let statement = statement(cursor)?.ok_or_else(|| unanswerable(&text[cursor.span()]))?;
            let is_in_transaction = opens_transaction(cursor);
            let database = cursor.words(&["USE"]).then(|| cursor.text()).flatten().map(|name| lossy(&name));
            statements.push(Query { statement, database, is_in_transaction });
        }
    }
    // Clients send comments on their own, and old settings inside them.
    Ok(if statements.is_empty() {
        vec![Query { statement: Statement::Nothing(None), database: None, is_in_transaction: None }]
    } else {
        statements
    })
}

/// A prepared statement's text, with SQL from `value` in the place of each `?`.
pub fn bind(text: &[u8], mut value: impl FnMut() -> String) -> Vec<u8> {
    let (mut tokens, mut bound, mut copied) = (Vec::new(), Vec::new(), 0);
    Lexer::default().statement(text, 0, &mut tokens);
    for mark in tokens.iter().filter(|token| token.kind == Kind::Symbol(b'?')) {
        bound.extend_from_slice(&text[copied..mark.span().start]);
        bound.extend_from_slice(format!(" {} ", value()).as_bytes());
        copied = mark.span().end;
    }
    bound.extend_from_slice(&text[copied..]);
    bound
}

fn opens_transaction(mut statement: Cursor) -> Option<bool> {
    if statement.any(&["BEGIN", "START"]) {
        return Some(true);
    }
    let ends_one = statement.any(&["COMMIT", "ROLLBACK"]) && !statement.contains("TO");
    ends_one.then(|| statement.after(&["AND", "CHAIN"]).is_some())
}

fn unanswerable(statement: &[u8]) -> Error {
    let shown: String = lossy(statement).chars().take(SHOWN_CHARS_MAX).collect();
    Code::Other.error(format!(
        "Seqmark is not a database or a proxy, and only issues IDs, as with SELECT NEXT VALUE FOR name; it cannot answer {shown:?}"
    ))
}

fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

fn statement(mut rest: Cursor) -> Result<Option<Statement>> {
    if rest.words(&["SELECT"]) {
        return Ok(select(rest)?.map(Statement::Select));
    }
    if rest.words(&["SET"]) {
        return Ok(set(rest));
    }
    if rest.words(&["SHOW"]) {
        rest.any(&["SESSION", "GLOBAL", "FULL", "ALL"]);
        if rest.words(&["VARIABLES"]) {
            let strings = rest.tokens.chunks(1).filter(|token| token[0].kind == Kind::Text);
            let patterns = strings.filter_map(|tokens| Cursor { tokens, ..rest }.text());
            return Ok(Some(Statement::ShowVariables(
                patterns.map(|text| lossy(&text).to_lowercase()).collect(),
            )));
        }
        let none = [
            "WARNINGS",
            "ERRORS",
            "STATUS",
            "SLAVE",
            "REPLICA",
            "COLLATION",
            "DATABASES",
            "SCHEMAS",
            "TABLES",
        ];
        return Ok(rest.any(&none).then_some(Statement::ShowNone));
    }
    let is_idle = rest.any(&["USE", "BEGIN", "COMMIT", "ROLLBACK", "SAVEPOINT", "RELEASE"])
        || rest.words(&["START", "TRANSACTION"])
        || (rest.words(&["DO"]) && rest.tokens.len() == 1);
    Ok((is_idle && !rest.contains("NEXT")).then_some(Statement::Nothing(None)))
}

/// A session's settings are accepted. What the caller would rely on having happened is not.
fn set(rest: Cursor) -> Option<Statement> {
    let mut autocommit = None;
    for mut item in rest.items() {
        let is_user_variable = item.symbol(b'@') && !item.symbol(b'@');
        if is_user_variable
            || { item }.any(&["GLOBAL", "PERSIST", "PERSIST_ONLY", "PASSWORD", "STATEMENT"])
            || ["NEXT", "NEXTVAL"].iter().any(|word| item.contains(word))
        {
            return None;
        }
        item.any(&["SESSION", "LOCAL"]);
        item.symbol(b'.');
        if item.words(&["AUTOCOMMIT"]) && item.symbol(b'=') {
            autocommit = Some(!item.any(&["0", "OFF", "FALSE"]));
        }
    }
    Some(Statement::Nothing(autocommit))
}

fn select(mut rest: Cursor) -> Result<Option<Vec<Column>>> {
    let mut columns = Vec::new();
    while columns.len() < COLUMNS_MAX {
        let start = rest;
        let Some(expression) = expression(&mut rest)? else { break };
        let mut label = match &expression {
            Expression::NextMany(..) => "nextval".into(),
            Expression::Text(text) => text.clone(),
            _ => lossy(&start.text[start.span_to(rest)]),
        };
        if rest.words(&["AS"]) || !{ rest }.any(&["FROM", "LIMIT"]) {
            label = rest.text().map_or(label, |alias| lossy(&alias));
        }
        columns.push(Column { label, expression });
        if !rest.symbol(b',') {
            rest.words(&["FROM", "DUAL"]);
            rest.words(&["LIMIT", "1"]);
            return Ok(rest.is_empty().then_some(columns));
        }
    }
    Ok(None)
}

fn expression(rest: &mut Cursor) -> Result<Option<Expression>> {
    if rest.words(&["NEXT", "VALUE"]) {
        return rest.any(&["FOR", "FROM"]).then(|| rest.sequence().map(Expression::Next)).transpose();
    }
    if rest.words(&["PREVIOUS", "VALUE", "FOR"]) {
        return Ok(Some(Expression::Previous(rest.sequence()?)));
    }
    if rest.words(&["NEXT"]) {
        let count = Count::parse(&rest.number()?.to_string())?;
        let is_whole = rest.words(&["VALUES"]) && rest.any(&["FROM", "FOR"]);
        return is_whole.then(|| Ok(Expression::NextMany(rest.sequence()?, count))).transpose();
    }
    if rest.symbol(b'@') {
        let name = rest.symbol(b'@').then(|| rest.path()?.pop()).flatten();
        return Ok(name.map(|name| Expression::Variable(lossy(&name).to_lowercase())));
    }
    let mut literal = *rest;
    if rest.tokens.first().is_some_and(|token| token.kind == Kind::Text) {
        return Ok(rest.text().map(|text| Expression::Text(lossy(&text))));
    } else if let Ok(integer) = literal.number() {
        *rest = literal;
        return Ok(Some(Expression::Integer(integer)));
    }
    if rest.any(&CLOCKS) {
        return Ok(rest
            .parentheses()
            .is_none_or(|(_, digits)| digits.tokens.len() < 2)
            .then(|| Expression::Variable("now()".into())));
    }
    // A function may be called by way of its database.
    let Some((name, (_, mut inside))) = rest.path().and_then(|mut path| path.pop()).zip(rest.parentheses())
    else {
        return Ok(None);
    };
    let call = match &name.to_ascii_lowercase()[..] {
        b"nextval" => Expression::Next(inside.sequence()?),
        b"lastval" => Expression::Previous(inside.sequence()?),
        b"last_insert_id" => Expression::LastInsertId,
        b"mycat_seq_nextval" => Expression::MycatNext(inside.name()?),
        b"mycat_seq_currval" => Expression::MycatCurrent(inside.name()?),
        b"mycat_seq_setval" => match (inside.name()?, inside.symbol(b',')) {
            (name, true) => Expression::MycatSet(name, inside.number()?),
            _ => refuse!(Invalid, "mycat_seq_setval takes a name and a value"),
        },
        b"timediff" if inside.items().all(|mut item| item.any(&CLOCKS)) => {
            return Ok(Some(Expression::Variable("timediff()".into())));
        }
        b"version" => Expression::Variable("version".into()),
        b"user" | b"current_user" | b"session_user" | b"system_user" => Expression::User,
        b"database" | b"schema" => Expression::Database,
        b"connection_id" => Expression::ConnectionId,
        _ => return Ok(None),
    };
    Ok(inside.is_empty().then_some(call))
}
