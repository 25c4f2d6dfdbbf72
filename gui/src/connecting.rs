//! Finding servers, and connecting to them.

use crate::surroundings::Surroundings;

use seqmark_client::{Client, Settings, local};
use seqmark_core::Result;

use crate::App;
use crate::command::Page;
use crate::design::format::sentence;
use crate::launcher::{self, Launched, Unstarted};
use crate::link::Link;
use crate::recovery::{Plan, Reach};
use crate::settings::Connection;
use crate::views::recovery::RecoveryView;
use crate::workspace::Workspace;

fn this_computer(url: String) -> Connection {
    Connection {
        name: "This computer".into(),
        url,
        colour: "Green".into(),
        uses_local_token: true,
        ..Connection::default()
    }
}

impl App {
    /// Connects to what was asked for, or else to what was open last, or else to a local server.
    pub(crate) fn connect_at_start(&mut self) {
        let Surroundings { url, token, ca_file, data_folder, .. } = self.surroundings.clone();
        if let Some(url) = url {
            let name = url.split_once("://").map_or(url.as_str(), |(_, rest)| rest).into();
            let mut connection =
                self.saved_at(Connection { name, url, uses_local_token: true, ..Connection::default() });
            connection.ca_file = ca_file.or(connection.ca_file);
            return self.open(connection, token);
        }
        if let Some(last) =
            self.settings.connections.iter().find(|saved| Some(&saved.name) == self.settings.last.as_ref())
        {
            return self.open(last.clone(), None);
        }
        let secrets = self.secrets.clone();
        let search = move || {
            let answers = |connection: &Connection| {
                secrets.client(connection, token.clone()).and_then(|(client, _)| client.server()).is_ok()
            };
            let found = local::servers_in(&data_folder)
                .into_iter()
                .map(|server| this_computer(server.url))
                .find(answers);
            found.map(|connection| (connection, token))
        };
        self.connect.busy = Some("Looking for a server on this computer…");
        self.tasks.spawn(search, |app, found| match found {
            Some((connection, token)) => app.open(app.saved_at(connection), token),
            None => {
                app.connect.busy = None;
                app.look_for_a_lost_store();
            }
        });
    }

    /// Goes to the recovery, if this account has drawn from a store of its own that is gone.
    fn look_for_a_lost_store(&mut self) {
        let around = self.surroundings.clone();
        let is_lost = move || {
            let rehearsed = || Reach::Itself(around.clone(), String::new()).rehearse(&Plan::default());
            !around.data_folder.join("seqmark.db").exists()
                && rehearsed().is_ok_and(|found| found.rehearsal.missing_at.is_some())
        };
        self.tasks.spawn(is_lost, |app, is_lost| {
            if is_lost && app.workspace.is_none() {
                (app.recovery, app.page) = (RecoveryView::with_no_server(), Page::Recovery);
            }
        });
    }

    /// The saved connection to the same URL, if any: production stays production however it is reached.
    fn saved_at(&self, connection: Connection) -> Connection {
        let same = |saved: &&Connection| {
            saved.url.trim_end_matches('/').eq_ignore_ascii_case(connection.url.trim_end_matches('/'))
        };
        self.settings
            .connections
            .iter()
            .filter(same)
            .max_by_key(|saved| saved.production)
            .cloned()
            .unwrap_or(connection)
    }

    /// Opens a connection whether or not its server is up.
    pub(crate) fn open(&mut self, connection: Connection, token: Option<String>) {
        let (secrets, wanted) = (self.secrets.clone(), connection.clone());
        self.connect.busy = Some("Connecting…");
        self.tasks.spawn(
            move || secrets.client(&wanted, token),
            |app, client| match client {
                Ok(client) => app.attach(connection, client),
                Err(error) => {
                    app.connect.edit(&connection);
                    app.fail_to_connect(sentence(&error.message));
                }
            },
        );
    }

    /// Checks the form's connection, and if it works, saves it in place of `replaces` and opens it.
    pub(crate) fn save_and_open(
        &mut self,
        mut connection: Connection,
        token: Option<String>,
        replaces: Option<Connection>,
    ) {
        connection.uses_local_token =
            token.is_none() && replaces.as_ref().is_none_or(|old| old.uses_local_token);
        let (secrets, wanted, old) = (self.secrets.clone(), connection.clone(), replaces.clone());
        let check = move || -> Result<((Client, Settings), bool)> {
            let token = token.or_else(|| secrets.get(old.as_ref().filter(|old| old.url == wanted.url)?));
            let client = secrets.client(&wanted, token.clone())?;
            client.0.server()?;
            old.iter().for_each(|old| secrets.forget(old));
            Ok((client, token.is_none_or(|token| secrets.set(&wanted, &token))))
        };
        self.connect.busy = Some("Connecting…");
        self.tasks.spawn(check, move |app, checked| match checked {
            Ok((client, is_kept)) => {
                if !is_kept {
                    app.tell("There is no keyring here, so the token is kept only until you quit.");
                }
                app.settings.connections.retain(|saved| Some(saved) != replaces.as_ref());
                app.settings.connections.push(connection.clone());
                app.attach(connection, client);
            }
            Err(error) => app.fail_to_connect(sentence(&error.message)),
        });
    }

    pub(crate) fn forget(&mut self, connection: Connection) {
        self.settings.connections.retain(|saved| *saved != connection);
        self.save_settings();
        let secrets = self.secrets.clone();
        self.tasks.spawn(move || secrets.forget(&connection), |_, ()| ());
    }

    pub(crate) fn start_server(&mut self, makes_store: bool) {
        let around = self.surroundings.clone();
        let Some(program) = around.server_program.clone() else { return };
        self.page = Page::Connections;
        (self.connect.busy, self.connect.missing_store) = (Some("Starting the server…"), None);
        self.tasks.spawn(
            move || {
                if makes_store {
                    launcher::make_store(&program, &around)?;
                }
                Launched::start(&program, &around)
            },
            |app, started| match started {
                Ok(server) => {
                    app.open(app.saved_at(this_computer(server.url.clone())), None);
                    app.launched = Some(server);
                }
                Err(Unstarted::NoStore(place)) => {
                    (app.connect.busy, app.connect.missing_store) = (None, Some(place))
                }
                Err(Unstarted::Lost) => {
                    (app.connect.busy, app.recovery, app.page) =
                        (None, RecoveryView::with_no_server(), Page::Recovery)
                }
                Err(Unstarted::Failed(problem)) => app.fail_to_connect(problem),
            },
        );
    }

    fn fail_to_connect(&mut self, problem: String) {
        (self.connect.busy, self.connect.problem, self.page) = (None, Some(problem), Page::Connections);
    }

    fn attach(&mut self, connection: Connection, client: (Client, Settings)) {
        self.settings.last = self.settings.connections.contains(&connection).then(|| connection.name.clone());
        self.save_settings();
        let link = Link::start(&self.ctx, client);
        match &mut self.workspace {
            // A new token for the same server: keep what was typed.
            Some(workspace) if workspace.connection.url == connection.url => {
                (workspace.connection, workspace.link) = (connection, link)
            }
            other => *other = Some(Workspace::new(connection, link)),
        }
        (self.connect, self.recovery, self.page) = (Default::default(), Default::default(), Page::Overview);
    }
}
