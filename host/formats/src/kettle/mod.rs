//! Carte's configuration, as far as it concerns sequences.

mod element;
mod naming;
mod passwords;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use seqmark_core::{Code, Counter, CounterKind, Name, Options, Result, parse_number, refuse};

use self::element::{Element, Variables};
use self::naming::Naming;
pub use self::passwords::Logins;
use crate::at_line;

/// Elements and the text between them. Each takes far more memory than it has bytes.
const NODES_MAX: u32 = 5_000_000;

/// What a `slave_config` file says.
#[derive(Default)]
pub struct Config {
    /// Host and port.
    pub address: Option<(String, u16)>,
    /// The network interface whose address Carte listens on, in the place of the host's.
    pub network_interface: Option<String>,
    /// What comes before `/kettle` in a path.
    pub web_app_name: Option<String>,
    /// Whether its clients expect HTTPS.
    pub ssl: bool,
    /// The server's own login, which is then the only one.
    pub login: Option<Logins>,
    /// The sequences that it names.
    pub sequences: Vec<(Name, Table)>,
    /// The table of which each row is a sequence, and whether an unknown name gets a new row.
    pub autosequence: Option<(Table, bool)>,
}

/// Where a sequence is kept, and where it starts if it has no row.
#[derive(Clone)]
pub struct Table {
    /// The counter, with no key yet.
    pub counter: Counter,
    /// The first ID.
    pub start: i64,
}

impl Table {
    /// The settings of the sequence in the row with this key.
    pub fn options(&self, key: &str) -> Options {
        let mut counter = self.counter.clone();
        counter.key = Some(key.into());
        // A row beats the start, so the bounds must let in one that is below it.
        Options {
            start: Some(self.start),
            step: Some(1),
            min: Some(i64::MIN),
            counter: Some(Some(counter)),
            ..Options::default()
        }
    }
}

impl Config {
    /// Reads a file. `variable` looks up the names in `${...}` and `%%...%%`.
    pub fn read(bytes: &[u8], variable: Variables) -> Result<Config> {
        with_root(bytes, variable, Config::of)
    }

    fn of(root: Element) -> Result<Config> {
        let mut sequences: Vec<(Name, Table)> = Vec::new();
        let mut keys = std::collections::HashSet::new();
        for sequence in root.children("sequences").flat_map(|list| list.children("sequence")) {
            let name = Name::parse(&sequence.required("name")?).map_err(|error| sequence.refuse(error))?;
            if !keys.insert(name.key().to_owned()) {
                return Err(sequence.refuse(format!("{name} is defined twice")));
            }
            sequences.push((name, table(root, sequence)?));
        }
        // Carte ignores one inside <sequences>, but its author meant it.
        let auto = [root]
            .into_iter()
            .chain(root.children("sequences"))
            .find_map(|parent| parent.children("autosequence").next());
        let autosequence = auto
            .map(|auto| Ok::<_, seqmark_core::Error>((table(root, auto)?, auto.flag("autocreate")?)))
            .transpose()?;
        if sequences.is_empty() && autosequence.is_none() {
            refuse!(
                Invalid,
                "it has no <sequence> and no <autosequence>, and sequences are all of Carte that Seqmark replaces"
            );
        }
        let mut config = Config { sequences, autosequence, ..Config::default() };
        if let Some(server) = root.children("slaveserver").next() {
            config.address = server
                .port()?
                .map(|port| server.value("hostname").map(|host| (host.unwrap_or("localhost".into()), port)))
                .transpose()?;
            config.network_interface = server.value("network_interface")?;
            config.web_app_name = server.value("webAppName")?.map(|name| name.trim_matches('/').into());
            config.ssl = server.flag("sslMode")?;
            config.login = server
                .password()?
                .map(|password| server.required("username").map(|user| Logins::one(user, &password)))
                .transpose()?;
        }
        Ok(config)
    }
}

/// A declaration that can be read as ASCII is not in UTF-16, whatever it says.
fn declared_encoding(bytes: &[u8]) -> &'static encoding_rs::Encoding {
    match quick_xml::Reader::from_reader(bytes.trim_ascii_start()).read_event() {
        Ok(quick_xml::events::Event::Decl(declaration)) => {
            declaration.encoder().map(|own| own.output_encoding())
        }
        _ => None,
    }
    .unwrap_or(encoding_rs::UTF_8)
}

fn with_root<T>(bytes: &[u8], variable: Variables, read: impl FnOnce(Element) -> Result<T>) -> Result<T> {
    let text = crate::text_in(declared_encoding(bytes), bytes)?;
    // XML allows nothing before its declaration, but editors put blank lines there.
    let skipped = text.len() - text.trim_start().len();
    let blank_lines = text[..skipped].matches('\n').count();
    let limits = roxmltree::ParsingOptions { nodes_limit: NODES_MAX, ..Default::default() };
    let document =
        roxmltree::Document::parse_with_options(&text[skipped..], limits).map_err(|error| match error {
            roxmltree::Error::NodesLimitReached => {
                Code::Invalid.error(format!("it has more than the limit of {NODES_MAX} XML nodes"))
            }
            _ => at_line(
                error.pos().row as usize + blank_lines,
                format!("this is not well-formed XML: {error}"),
            ),
        })?;
    let root = Element { node: document.root_element(), blank_lines, variable };
    if !root.is("slave_config") {
        return Err(root.refuse("Carte's configuration starts with <slave_config>"));
    }
    read(root)
}

fn table(root: Element, sequence: Element) -> Result<Table> {
    let wanted = sequence.required("connection")?;
    let is_wanted = |connection: &Element| {
        connection
            .value("name")
            .is_ok_and(|name| name.is_some_and(|name| Name::fold(&name) == Name::fold(&wanted)))
    };
    let connection = root
        .children("connection")
        .find(is_wanted)
        .ok_or_else(|| sequence.refuse(format!("there is no <connection> named {wanted:?}")))?;
    let start = sequence
        .value("start")?
        .map_or(Ok(0), |start| parse_number(&start))
        .map_err(|error| sequence.refuse(format!("<start>: {error}")))?;
    let (schema, table) = (sequence.value("schema")?, sequence.required("table")?);
    let (key_column, column) = (sequence.required("sequence_field")?, sequence.required("value_field")?);
    let (kind, access) =
        (connection.required("type")?.to_uppercase(), connection.value("access")?.unwrap_or("Native".into()));
    let naming = Naming::of(connection, &kind)?;
    let location = naming.locate(schema.as_deref(), &table)?;
    let url = match &*kind {
        "POSTGRESQL" | "MYSQL" | "MARIADB" if access.eq_ignore_ascii_case("native") => {
            url(connection, if kind == "POSTGRESQL" { "postgres" } else { "mysql" }, &location.options)?
        }
        "SQLITE" => std::path::absolute(connection.required("database")?)
            .map_err(|error| connection.refuse(error))?
            .display()
            .to_string(),
        _ => {
            let table = location
                .schema
                .as_ref()
                .map(|found| schema.as_ref().unwrap_or(found))
                .into_iter()
                .chain([&table])
                .cloned()
                .collect::<Vec<_>>()
                .join(".");
            return Err(connection.refuse(format!(
                "Seqmark cannot reach {wanted:?}, of type {kind} with {access} access. Stop Carte, save the result of \
                 `SELECT {key_column} AS name, COALESCE({column}, {start}) AS next_value FROM {table}` as sequences.csv with its header, and run \
                 `seqmark import csv sequences.csv`. Then serve with --kettle-passwords alone"
            )));
        }
    };
    let mut counter = Counter::at(&url, CounterKind::Next, &location.table);
    (counter.schema, counter.key_column, counter.column) =
        (location.schema, naming.parts(&key_column).pop(), naming.parts(&column).pop());
    Ok(Table { counter, start })
}

/// `options` are for PostgreSQL's session.
fn url(connection: Element, scheme: &str, options: &str) -> Result<String> {
    let escape = |text: &str| {
        utf8_percent_encode(text, const { &NON_ALPHANUMERIC.remove(b'_').remove(b'-').remove(b'.') })
            .to_string()
    };
    let (user, password) =
        (escape(&connection.required("username")?), escape(&connection.password()?.unwrap_or_default()));
    let host = connection.value("server")?.unwrap_or("localhost".into());
    let host = if host.contains(':') && !host.starts_with('[') { format!("[{host}]") } else { host };
    let port = connection.port()?.map(|port| format!(":{port}")).unwrap_or_default();
    // A connection that Carte encrypts must not fall back to the clear.
    let mut query = Vec::new();
    for option in [
        "POSTGRESQL.ssl",
        "POSTGRESQL.sslmode",
        "MYSQL.useSSL",
        "MYSQL.requireSSL",
        "MYSQL.sslMode",
        "MARIADB.useSSL",
        "MARIADB.sslMode",
    ] {
        let value = connection.driver_option(option)?.unwrap_or_default().to_lowercase();
        if ["true", "require", "verify"].iter().any(|on| value.starts_with(on)) {
            query = vec!["sslmode=verify-full".to_owned()];
        }
    }
    let authority = connection.driver_option("POSTGRESQL.sslrootcert")?.filter(|_| !query.is_empty());
    query.extend(authority.map(|file| format!("sslrootcert={}", escape(&file))));
    query.extend((!options.is_empty()).then(|| format!("options={}", escape(options))));
    let query = if query.is_empty() { String::new() } else { format!("?{}", query.join("&")) };
    let database = connection.required("database")?;
    let database = escape(database.split_once('?').map_or(&database, |(name, _)| name));
    Ok(format!("{scheme}://{user}:{password}@{host}{port}/{database}{query}"))
}
