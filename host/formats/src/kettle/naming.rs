//! Which table Kettle's names lead to. One of the same name in another schema would start again.

use seqmark_core::Result;

use super::element::Element;

/// Kettle quotes a name that has one of these.
const SPECIAL: &str = " /-+,*(){}[]%@?.";

/// How a connection spells names, and where it looks for them.
pub(super) struct Naming<'a> {
    connection: Element<'a>,
    kind: &'a str,
    quotes_all: bool,
    forced_case: Option<fn(&str) -> String>,
}

pub(super) struct Location {
    pub schema: Option<String>,
    pub table: String,
    /// PostgreSQL's `options`, where no one schema says as much.
    pub options: String,
}

/// What follows some words at the start of a statement, in any letter case.
fn after<'a>(statement: &'a str, words: &[&str]) -> Option<&'a str> {
    words.iter().try_fold(statement.trim(), |rest, word| {
        let (head, tail) = rest.split_at_checked(word.len())?;
        let is_whole = *word == "=" || !tail.starts_with(|next: char| next.is_alphanumeric() || next == '_');
        (head.eq_ignore_ascii_case(word) && is_whole).then(|| tail.trim_start())
    })
}

impl<'a> Naming<'a> {
    pub fn of(connection: Element<'a>, kind: &'a str) -> Result<Naming<'a>> {
        let is_on = |code| {
            connection.attribute(code).map(|value| value.is_some_and(|value| value.eq_ignore_ascii_case("Y")))
        };
        let forced_case: Option<fn(&str) -> String> = if is_on("FORCE_IDENTIFIERS_TO_LOWERCASE")? {
            Some(str::to_lowercase)
        } else {
            is_on("FORCE_IDENTIFIERS_TO_UPPERCASE")?.then_some(str::to_uppercase)
        };
        Ok(Naming { connection, kind, quotes_all: is_on("QUOTE_ALL_FIELDS")?, forced_case })
    }

    fn is_postgres(&self) -> bool {
        self.kind == "POSTGRESQL"
    }

    fn quote(&self) -> char {
        if ["MYSQL", "MARIADB"].contains(&self.kind) { '`' } else { '"' }
    }

    /// What the database makes of a name that Kettle sends. One with quotes is sent as it is, and
    /// so can have a schema in it.
    pub fn parts(&self, name: &str) -> Vec<String> {
        let name = self.forced_case.map_or(name.into(), |force| force(name));
        let is_quoted =
            !name.contains(self.quote()) && (self.quotes_all || name.contains(|each| SPECIAL.contains(each)));
        if is_quoted { vec![name] } else { self.split(&name, '.') }
    }

    /// Reads a list of SQL names. PostgreSQL takes what is outside quotes in lower case.
    fn split(&self, list: &str, separator: char) -> Vec<String> {
        let (mut names, mut name, mut open) = (Vec::new(), String::new(), None);
        for each in list.chars() {
            match open {
                Some(quote) if each == quote => open = None,
                Some(_) => name.push(each),
                None if each == self.quote() || each == '\'' => open = Some(each),
                None if each == separator => names.push(std::mem::take(&mut name)),
                None if each.is_whitespace() => {}
                None => name.push(if self.is_postgres() { each.to_ascii_lowercase() } else { each }),
            }
        }
        names.push(name);
        names
    }

    pub fn locate(&self, schema: Option<&str>, table: &str) -> Result<Location> {
        let schema = schema.map(Into::into).or(self.connection.attribute("PREFERRED_SCHEMA_NAME")?);
        let mut parts: Vec<_> =
            schema.as_deref().into_iter().chain([table]).flat_map(|name| self.parts(name)).collect();
        let mut location =
            Location { table: parts.pop().unwrap_or_default(), schema: parts.pop(), options: String::new() };
        if location.schema.is_none() && ["POSTGRESQL", "MYSQL", "MARIADB"].contains(&self.kind) {
            self.follow_session(&mut location)?;
        }
        Ok(location)
    }

    /// Follows the driver's options, and then the statements that Kettle runs as it connects.
    fn follow_session(&self, location: &mut Location) -> Result<()> {
        let option = |name: &str| self.connection.driver_option(&format!("{}.{name}", self.kind));
        let mut path =
            option("currentSchema")?.filter(|_| self.is_postgres()).map(|list| self.split(&list, ','));
        let script = [option("initSql")?, self.connection.attribute("SQL_CONNECT")?]
            .map(Option::unwrap_or_default)
            .join(";");
        let script: Vec<_> =
            script.lines().map(|line| line.split_once("--").map_or(line, |(code, _)| code)).collect();
        for statement in script.join(" ").split(';') {
            let set =
                after(statement, &["SET", "SESSION"]).or(after(statement, &["SET"])).unwrap_or_default();
            let forms: [&[&str]; 3] = [&["search_path", "TO"], &["search_path", "="], &["SCHEMA"]];
            let list = forms.iter().find_map(|words| after(set, words)).or(after(statement, &["USE"]));
            let mut words = statement.split(|each: char| !each.is_alphanumeric() && each != '_');
            match list.filter(|list| !list.contains("/*") && !list.eq_ignore_ascii_case("DEFAULT")) {
                Some(list) => path = Some(self.split(list, ',')),
                None if words.any(|word| {
                    ["search_path", "schema", "use", "role", "authorization"].contains(&&*word.to_lowercase())
                }) =>
                {
                    return Err(self.connection.refuse(
                        "the SQL that this connection starts with may choose a schema, in a way that Seqmark cannot follow; give each sequence a <schema>",
                    ));
                }
                None => {}
            }
        }
        location.options =
            option("options")?.filter(|options| options.contains("search_path")).unwrap_or_default();
        match path.as_deref() {
            Some([schema]) if schema != "$user" => {
                (location.schema, location.options) = (Some(schema.clone()), String::new())
            }
            Some(schemas) => {
                let quoted: Vec<_> = schemas.iter().map(|schema| format!("\"{schema}\"")).collect();
                location.options =
                    format!("-csearch_path={}", quoted.join(",").replace('\\', "\\\\").replace(' ', "\\ "));
            }
            None => {}
        }
        Ok(())
    }
}
