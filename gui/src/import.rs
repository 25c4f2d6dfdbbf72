//! Taking over another tool's sequences. The app reads CSV itself, and has the command read the rest,
//! since that has the databases' drivers.

use seqmark_api::{ImportReport, ImportSource, Imported};
use seqmark_client::Operations;
use seqmark_core::Result;

use crate::input::read_file;
use crate::link::Server;

/// The command's word for each, its label, and an example of where it is.
pub const SOURCES: [(&str, &str, &str); 9] = [
    ("csv", "CSV", "/data/sequences.csv"),
    ("postgres", "PostgreSQL", "postgres://user:password@host/database"),
    ("mariadb", "MariaDB", "mysql://user:password@host/database"),
    ("kettle", "Kettle", "/opt/kettle/carte-config.xml"),
    ("mycat-file", "Mycat's file", "/opt/mycat/conf/sequence_conf.properties"),
    ("mycat-time", "Mycat's time file", "/opt/mycat/conf/sequence_time_conf.properties"),
    ("mysql", "MySQL's tables", "mysql://user:password@host/database"),
    ("mycat-table", "Mycat's table", "mysql://user:password@host/database"),
    ("folder", "A folder store", "/data/ids"),
];

#[derive(Clone, PartialEq)]
pub struct Import {
    pub source: &'static str,
    pub from: String,
    pub margin: u64,
    /// Which names to import. Empty: all.
    pub pattern: String,
    pub prefix: String,
}

impl Import {
    /// Gives what was done or would be, and notes.
    pub fn run(&self, server: &Server, dry_run: bool) -> Result<(Vec<Imported>, Vec<String>)> {
        if self.source != "csv" || !self.pattern.is_empty() || !self.prefix.is_empty() {
            return self.by_command(server, dry_run);
        }
        let (mut imports, mut done, mut ignored) = (Vec::new(), Vec::new(), Vec::new());
        read_file(&self.from, |bytes| {
            ignored = seqmark_formats::csv::ignored_headings(bytes)?;
            seqmark_formats::csv::read_each(bytes, &mut |import| {
                imports.push(import);
                Ok(())
            })
        })?;
        let source: ImportSource = &mut |take| imports.drain(..).try_for_each(take);
        server.client.import_from(source, self.margin, dry_run, &mut |imported| {
            done.push(imported);
            Ok(())
        })?;
        Ok((
            done,
            ignored
                .iter()
                .map(|heading| format!("The column {heading:?} is no setting, and is ignored."))
                .collect(),
        ))
    }

    fn by_command(&self, server: &Server, dry_run: bool) -> Result<(Vec<Imported>, Vec<String>)> {
        let (ImportReport { sequences }, said) = crate::program::run(server.program.as_deref(), |command| {
            // Secrets go in the environment, where other users cannot list them.
            command
                .args(["import", self.source, &format!("--margin={}", self.margin)])
                .args((!self.pattern.is_empty()).then(|| format!("--match={}", self.pattern)))
                .arg(format!("--prefix={}", self.prefix))
                .args(dry_run.then_some("--dry-run"))
                .env("SEQMARK_STORE", &server.url)
                .env("SEQMARK_TOKEN", server.login.token.as_deref().unwrap_or_default())
                .env("SEQMARK_IMPORT_FROM", &self.from)
                .env_remove("SEQMARK_CA_CERT")
                .envs(server.login.ca_file.iter().map(|file| ("SEQMARK_CA_CERT", file)));
        })?;
        // The dialog says these two things itself.
        let is_news =
            |line: &&str| !line.starts_with("This was a dry run") && !line.starts_with("The old issuer");
        Ok((sequences, said.lines().filter(is_news).map(Into::into).collect()))
    }
}
