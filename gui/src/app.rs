//! The app's state, its frame, and the running of commands.

use egui::{CentralPanel, Context, Frame, ThemePreference, Ui, ViewportCommand};
use seqmark_core::Change;

use crate::command::{Action, Caution, Command, Form, Page, Situation};
use crate::design::theme::{install_theme, palette};
use crate::dialogs::{self, Confirmation, Dialog};
use crate::export::Contents;
use crate::launcher::Launched;
use crate::link::{Filter, Known};
use crate::secrets::Secrets;
use crate::settings::Settings;
use crate::surroundings::Surroundings;
use crate::tasks::Tasks;
use crate::views::chrome::{self, Toast};
use crate::views::connections::ConnectView;
use crate::views::detail::DetailView;
use crate::views::recovery::{RecoveryView, Setting};
use crate::workspace::Workspace;
use crate::write::Write;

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
    pub(crate) recovery: RecoveryView,
    pub(crate) dialog: Option<Dialog>,
    confirmation: Option<Confirmation>,
    /// A write is on its way. There is one at a time, so a double click cannot send two.
    pub(crate) is_sending: bool,
    pub(crate) toast: Option<Toast>,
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
            recovery: RecoveryView::default(),
            confirmation: None,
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
        if self.dialog.is_none() && self.confirmation.is_none() {
            commands.extend(Action::pressed(ui).map(Command::Do));
        }
        let connection = self.workspace.as_ref().map(|workspace| &workspace.connection);
        chrome::frame(ui, connection, &known, self.page, &mut commands);
        CentralPanel::default().frame(Frame::new().fill(palette(ui).page).inner_margin(20)).show(ui, |ui| {
            if self.page != Page::Connections {
                chrome::banners(ui, &known, self.page, situation, &mut commands);
            }
            match &mut self.workspace {
                workspace if self.page == Page::Recovery => {
                    let (around, is_busy) = (&self.surroundings, self.is_sending);
                    let server = workspace.as_ref().map(|workspace| (&workspace.connection, &workspace.link));
                    self.recovery.ui(ui, Setting { server, known: &known, around, is_busy }, &mut commands);
                }
                Some(workspace) if self.page != Page::Connections => {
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
        commands.extend(self.confirm(ui));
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

    /// Gives the command that the operator has just confirmed.
    fn confirm(&mut self, ui: &Ui) -> Option<Command> {
        let connection = self.workspace.as_ref().map(|workspace| &workspace.connection);
        let is_confirmed = self.confirmation.as_mut()?.ui(ui, connection)?;
        self.confirmation.take().filter(|_| is_confirmed).map(|confirmation| confirmation.command)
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
            Command::OpenTo(name, action) => {
                self.run(Command::Open(name), known, situation);
                self.workspace
                    .iter_mut()
                    .flat_map(|workspace| &mut workspace.detail)
                    .for_each(|detail| detail.pending = Some(action));
            }
            Command::ShowTroubled => {
                self.act(Action::Go(Page::Sequences), known, situation);
                let filter = Filter { warned: true, ..Filter::default() };
                self.workspace.iter_mut().for_each(|workspace| workspace.table.filter = filter.clone());
            }
            Command::Send(_) | Command::SendUnasked(_) | Command::Ask(..) | Command::Recover(_)
                if self.is_sending || self.confirmation.is_some() => {}
            Command::Send(write) => {
                let is_production =
                    self.workspace.as_ref().is_some_and(|workspace| workspace.connection.production);
                match write.question().filter(|_| is_production).map(Caution::plain) {
                    Some(caution) => {
                        self.confirmation = Some(Confirmation::new(caution, Command::SendUnasked(write)))
                    }
                    None => self.send(write),
                }
            }
            Command::SendUnasked(write) => self.send(write),
            Command::Ask(caution, command) => self.confirmation = Some(Confirmation::new(caution, *command)),
            Command::Recover(order) => self.recover(order),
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
            Action::Go(Page::Recovery) | Action::Recover | Action::Restore => {
                self.page = Page::Recovery;
                return self.recovery.enter(known, action == Action::Restore);
            }
            Action::Go(Page::Connections) => return self.page = Page::Connections,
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
            (Action::Ledger, Some(sequence)) => workspace.detail = Some(DetailView::at_ledger(sequence.name)),
            (Action::Connect, Some(sequence)) => self.show(dialogs::Connect::new(sequence, url)),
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
