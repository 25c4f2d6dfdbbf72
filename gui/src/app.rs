//! The app's state, its frame, and the running of commands.

use egui::{CentralPanel, Context, Frame, ThemePreference, Ui, ViewportCommand};
use seqmark_core::Change;

use crate::command::{Action, Command, Form, Page, Situation};
use crate::design::format::sentence;
use crate::design::theme::{install_theme, palette};
use crate::dialogs::{self, Dialog};
use crate::export::Contents;
use crate::launcher::Launched;
use crate::link::{Known, Server};
use crate::secrets::Secrets;
use crate::settings::Settings;
use crate::surroundings::Surroundings;
use crate::tasks::Tasks;
use crate::views::chrome::{self, Toast};
use crate::views::connections::ConnectView;
use crate::workspace::Workspace;
use crate::write::{Done, Failed, Write};

pub struct App {
    pub(crate) ctx: Context,
    pub(crate) surroundings: Surroundings,
    pub(crate) settings: Settings,
    pub(crate) secrets: Secrets,
    pub(crate) tasks: Tasks<App>,
    pub(crate) page: Page,
    pub(crate) connect: ConnectView,
    pub(crate) workspace: Option<Workspace>,
    pub(crate) launched: Option<Launched>,
    dialog: Option<Dialog>,
    /// A write that production wants confirmed, over whatever dialog asked for it.
    unconfirmed: Option<Write>,
    /// A write is on its way. There is one at a time, so a double click cannot send two.
    is_sending: bool,
    toast: Option<Toast>,
    /// The last fetch had failed, as of the last frame.
    was_cut_off: bool,
}

impl App {
    pub fn new(ctx: &Context, surroundings: Surroundings) -> App {
        install_theme(ctx);
        let settings = Settings::load(&surroundings.data_folder);
        let mut app = App {
            ctx: ctx.clone(),
            secrets: Secrets::new(&surroundings),
            surroundings,
            toast: settings.as_ref().err().map(Toast::bad),
            settings: settings.unwrap_or_default(),
            tasks: Tasks::new(ctx),
            page: Page::Connections,
            connect: ConnectView::default(),
            workspace: None,
            launched: None,
            dialog: None,
            unconfirmed: None,
            is_sending: false,
            was_cut_off: false,
        };
        if let Some(dark) = app.settings.dark {
            app.set_dark(dark);
        }
        app.connect_at_start();
        app
    }

    /// What goes on even while the window is hidden. Call it before [`ui`](Self::ui).
    pub fn logic(&mut self, ctx: &Context) {
        while let Some(finish) = self.tasks.next_finished() {
            finish(self);
        }
        let (is_hidden, is_closing) = ctx
            .input(|input| (input.viewport().visible() == Some(false), input.viewport().close_requested()));
        if let Some(workspace) = &self.workspace {
            workspace.link.set_hidden(is_hidden);
        }
        if is_closing && self.launched.as_mut().is_some_and(Launched::is_running) {
            ctx.send_viewport_cmd(ViewportCommand::CancelClose);
            ctx.send_viewport_cmd(ViewportCommand::Minimized(false));
            self.show(dialogs::Quit);
        }
    }

    pub fn ui(&mut self, ui: &mut Ui) {
        let known = self.workspace.as_ref().map(|workspace| workspace.link.known()).unwrap_or_default();
        self.keep_up(&known);
        let situation = self
            .workspace
            .as_ref()
            .map(|workspace| workspace.situation(self.page, &known))
            .unwrap_or_default();
        let mut commands = Vec::new();
        if self.dialog.is_none() && self.unconfirmed.is_none() {
            commands.extend(Action::pressed(ui).map(Command::Do));
        }
        let connection = self.workspace.as_ref().map(|workspace| &workspace.connection);
        chrome::frame(ui, connection, &known, self.page, &mut commands);
        CentralPanel::default().frame(Frame::new().fill(palette(ui).page).inner_margin(20)).show(ui, |ui| {
            match &mut self.workspace {
                Some(workspace) if self.page != Page::Connections => {
                    chrome::banners(ui, &known, situation, &mut commands);
                    workspace.ui(ui, self.page, &known, self.is_sending, &mut commands);
                }
                _ => {
                    let can_start = self
                        .launched
                        .as_mut()
                        .is_none_or(|server| !server.is_running())
                        .then_some(self.surroundings.server_program.is_some());
                    self.connect.ui(ui, &self.settings.connections, can_start, &mut commands);
                }
            }
        });
        if let Some(dialog) = &mut self.dialog {
            known.data().inspect(|data| dialog.form.see(data));
            dialog.ui(ui, self.is_sending, &mut commands);
        }
        if let Some(workspace) = &self.workspace {
            let mut wants = workspace.wants(self.page);
            self.dialog.iter().for_each(|dialog| dialog.form.want(&mut wants));
            workspace.link.want(wants);
        }
        self.confirm(ui);
        self.toast = self.toast.take().and_then(|toast| toast.ui(ui));
        for command in commands {
            self.run(command, &known, situation);
            ui.ctx().request_repaint();
        }
    }

    fn keep_up(&mut self, known: &Known) {
        if std::mem::replace(&mut self.was_cut_off, known.problem.is_some()) && !self.was_cut_off {
            self.dialog.iter_mut().for_each(Dialog::reconnected);
            self.toast.take_if(|toast| toast.is_bad());
        }
        if self.page == Page::Overview && known.data().is_some_and(|data| !data.has_overview()) {
            self.page = Page::Sequences;
        }
    }

    fn confirm(&mut self, ui: &Ui) {
        let (Some(write), Some(workspace)) = (&self.unconfirmed, &self.workspace) else { return };
        if let Some(confirmed) =
            dialogs::confirm(ui, &workspace.connection, &write.question().unwrap_or_default())
            && let Some(write) = self.unconfirmed.take().filter(|_| confirmed)
        {
            self.send(write);
        }
    }

    fn run(&mut self, command: Command, known: &Known, situation: Situation) {
        // Whatever it told of, the operator has moved on.
        self.toast = None;
        match command {
            Command::Do(action) => match action.refusal(situation) {
                Some(reason) => self.toast = Some(Toast::bad(reason)),
                None => self.act(action, known, situation),
            },
            Command::Open(name) => {
                self.page = Page::Sequences;
                self.workspace.iter_mut().for_each(|workspace| workspace.open(name.clone()))
            }
            Command::OpenToken(name) => {
                self.page = Page::Tokens;
                self.workspace.iter_mut().for_each(|workspace| workspace.tokens.open = Some(name.clone()))
            }
            Command::Send(_) if self.is_sending || self.unconfirmed.is_some() => {}
            Command::Send(write) => {
                if write.question().is_some()
                    && self.workspace.as_ref().is_some_and(|workspace| workspace.connection.production)
                {
                    self.unconfirmed = Some(write);
                } else {
                    self.send(write);
                }
            }
            Command::Show(form) => self.dialog = Some(Dialog::new(form)),
            Command::Copy(text) => {
                self.ctx.copy_text(text);
                self.tell("Copied.");
            }
            Command::CloseDialog => self.dialog = None,
            Command::Connect(connection) => self.open(connection, None),
            Command::SaveConnection { connection, token, replaces } => {
                self.save_and_open(connection, token, replaces)
            }
            Command::Forget(connection) => self.forget(connection),
            Command::StartServer { makes_store } => self.start_server(makes_store),
            Command::ChooseFile => self.choose_file(),
            Command::Quit { stop_server } => {
                let server = self.launched.take().filter(|_| stop_server);
                self.dialog = None;
                self.tasks.spawn(
                    || server.map(Launched::stop),
                    |app, _| app.ctx.send_viewport_cmd(ViewportCommand::Close),
                );
            }
        }
    }

    fn act(&mut self, action: Action, known: &Known, situation: Situation) {
        match action {
            Action::Palette => return self.show(dialogs::Palette::new(situation)),
            Action::SwitchTheme => {
                let dark = self.ctx.theme() == egui::Theme::Light;
                self.settings.dark = Some(dark);
                self.set_dark(dark);
                return self.save_settings();
            }
            _ => {}
        }
        let Some(workspace) = &mut self.workspace else { return };
        let (subject, url) = (workspace.subject(self.page, known).cloned(), workspace.connection.url.clone());
        let filter =
            Some(workspace.table.filter.clone()).filter(|_| self.page == Page::Sequences).unwrap_or_default();
        match (action, subject) {
            (Action::Go(Page::Sequences) | Action::Search, _) => {
                (self.page, workspace.detail) = (Page::Sequences, None);
                workspace.table.take_focus(action == Action::Search);
            }
            (Action::Go(page), _) => (self.page, workspace.tokens.open) = (page, None),
            (Action::Refresh, _) => workspace.link.refresh(),
            (Action::New, _) => self.show(dialogs::Editor::new(url)),
            (Action::NewToken, _) => self.show(dialogs::NewToken::default()),
            (Action::Recover, _) => self.show(dialogs::Recover::new(known.data().map(|data| &data.rewinds))),
            (Action::Upgrade, _) => self.show(dialogs::Question::upgrade()),
            (Action::Export, _) => self.show(dialogs::Export::new(Contents::Table, filter)),
            (Action::BackUp, _) => self.show(dialogs::Export::new(Contents::Backup, filter)),
            (Action::Import, _) => self.show(dialogs::Importing::form()),
            (Action::Apply, _) => self.show(dialogs::Apply::form()),
            (Action::ChangeMany, _) => {
                let picked = workspace
                    .table
                    .picked
                    .values()
                    .filter(|_| self.page == Page::Sequences)
                    .cloned()
                    .collect();
                self.show(dialogs::ChangeMany::form(picked, &filter))
            }
            (Action::Pause, Some(sequence)) => self.show(dialogs::Question::pause(sequence.name)),
            (Action::Resume, Some(sequence)) => self.run(
                Command::Send(Write::Change(sequence.name, Change::pausing(false))),
                known,
                situation,
            ),
            (Action::Edit, Some(sequence)) => self.show(dialogs::Editor::editing(sequence, url)),
            (Action::Duplicate, Some(sequence)) => self.show(dialogs::Editor::duplicating(&sequence, url)),
            (Action::Draw, Some(sequence)) => self.show(dialogs::Draw::new(&sequence)),
            (Action::Advance, Some(sequence)) => self.show(dialogs::Advance::new(sequence)),
            (Action::Restart, Some(sequence)) => self.show(dialogs::Destroy::restart(sequence)),
            (Action::Delete, Some(sequence)) => self.show(dialogs::Destroy::delete(sequence)),
            _ => {}
        }
    }

    fn show(&mut self, form: impl Form + 'static) {
        self.dialog = Some(Dialog::new(Box::new(form)));
    }

    fn send(&mut self, write: Write) {
        let Some(workspace) = &self.workspace else { return };
        let server = Server {
            client: workspace.link.client.clone(),
            url: workspace.connection.url.clone(),
            login: workspace.link.login.clone(),
            program: self.surroundings.server_program.clone(),
        };
        let sent = write.clone();
        self.is_sending = true;
        self.tasks.spawn(move || sent.send(&server), move |app, result| app.finish(&write, result));
    }

    fn finish(&mut self, write: &Write, result: Result<Done, Box<Failed>>) {
        self.is_sending = false;
        let Some(workspace) = &mut self.workspace else { return };
        workspace.link.refresh();
        match (result, &mut self.dialog) {
            (Ok(Done::Said(text)), _) => {
                match write {
                    Write::Change(name, Change::Create(_)) => {
                        self.page = Page::Sequences;
                        workspace.open(name.clone());
                    }
                    Write::Change(_, Change::Delete) => workspace.detail = None,
                    Write::Batch(..) => workspace.table.picked.clear(),
                    Write::RevokeToken(_) => workspace.tokens.open = None,
                    Write::SetRules(_) => workspace.autocreate.saved(),
                    _ => {}
                }
                self.dialog = None;
                self.tell(&text);
            }
            (Ok(done), Some(dialog)) => dialog.succeeded(done),
            (Ok(_), None) => {}
            (Err(failed), Some(dialog)) => dialog.failed(*failed),
            (Err(failed), None) => self.toast = Some(Toast::bad(sentence(&failed.error.message))),
        }
    }

    fn choose_file(&mut self) {
        let saves_as = self.dialog.as_ref().and_then(|dialog| dialog.form.saves_as());
        let choose = move || {
            let picker = rfd::AsyncFileDialog::new();
            let chosen = if let Some(name) = saves_as {
                pollster::block_on(picker.set_file_name(name).save_file())
            } else {
                pollster::block_on(picker.pick_file())
            };
            chosen.map(|file| file.path().display().to_string())
        };
        self.tasks.spawn(choose, |app, chosen| match (chosen, &mut app.dialog) {
            (Some(path), Some(dialog)) => dialog.form.file_chosen(path),
            (Some(path), None) => app.connect.ca_file = path,
            (None, _) => {}
        });
    }

    fn set_dark(&self, dark: bool) {
        self.ctx.set_theme(if dark { ThemePreference::Dark } else { ThemePreference::Light });
    }

    pub(crate) fn tell(&mut self, text: &str) {
        self.toast = Some(Toast::good(text));
    }

    pub(crate) fn save_settings(&mut self) {
        if let Err(error) = self.settings.save(&self.surroundings.data_folder) {
            self.toast = Some(Toast::bad(format!("Cannot save the settings: {error}.")));
        }
    }
}
