//! What an operator can ask for. An action has one label, shortcut and rule, wherever it is offered.

mod caution;
mod form;

use egui::{Key, KeyboardShortcut, Modifiers, Ui};
use seqmark_api::Role;
use seqmark_core::Name;

pub use self::caution::Caution;
pub use self::form::{Form, Submit};
use crate::design::widgets::{Tone, button};
use crate::recovery::Order;
use crate::settings::Connection;
use crate::write::Write;

#[derive(Clone, Copy, PartialEq)]
pub enum Page {
    Overview,
    Sequences,
    Autocreate,
    Tokens,
    Audit,
    Connections,
    Recovery,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Go(Page),
    Search,
    New,
    Draw,
    Ledger,
    Connect,
    Edit,
    Duplicate,
    Advance,
    Restart,
    Delete,
    Pause,
    Resume,
    ChangeMany,
    Import,
    Apply,
    Export,
    BackUp,
    Recover,
    Restore,
    Upgrade,
    NewToken,
    Refresh,
    SwitchTheme,
    Palette,
}

/// What views return.
pub enum Command {
    Do(Action),
    Open(Name),
    /// Opens a sequence, and takes an action once it has been fetched.
    OpenTo(Name, Action),
    /// The table, with only the sequences that have trouble.
    ShowTroubled,
    /// On a production connection, this asks first.
    Send(Write),
    SendUnasked(Write),
    Ask(Caution, Box<Command>),
    Recover(Order),
    OpenToken(Name),
    Show(Box<dyn Form>),
    Copy(String),
    CloseDialog,
    Connect(Connection),
    SaveConnection {
        connection: Connection,
        token: Option<String>,
        replaces: Option<Connection>,
    },
    Forget(Connection),
    StartServer {
        makes_store: bool,
    },
    ChooseFile,
    Quit {
        stop_server: bool,
    },
}

impl Command {
    pub fn show(form: impl Form + 'static) -> Command {
        Command::Show(Box::new(form))
    }

    /// The same, once the operator has answered.
    pub fn after(self, caution: Caution) -> Command {
        Command::Ask(caution, Box::new(self))
    }
}

/// What decides whether an action can be taken now.
#[derive(Clone, Copy, Default)]
pub struct Situation {
    /// `None` until a server has answered.
    pub role: Option<Role>,
    pub has_sequence: bool,
    /// That sequence is paused.
    pub is_paused: bool,
    pub has_ledger: bool,
}

/// An action, its label, and the key of its shortcut, which with `true` needs Shift.
type Facts = (Action, &'static str, Option<(bool, Key)>);

const ACTIONS: &[Facts] = &[
    (Action::Go(Page::Overview), "Overview", Some((false, Key::Num1))),
    (Action::Go(Page::Sequences), "Sequences", Some((false, Key::Num2))),
    (Action::Go(Page::Autocreate), "Autocreate", Some((false, Key::Num3))),
    (Action::Go(Page::Tokens), "Tokens", Some((false, Key::Num4))),
    (Action::Go(Page::Audit), "Audit trail", Some((false, Key::Num5))),
    (Action::Go(Page::Connections), "Connections", Some((false, Key::Num6))),
    (Action::Go(Page::Recovery), "Recovery", Some((false, Key::Num7))),
    (Action::Search, "Search sequences", Some((false, Key::F))),
    (Action::New, "New sequence", Some((false, Key::N))),
    (Action::Draw, "Draw IDs", Some((false, Key::D))),
    (Action::Ledger, "Open the ledger", Some((false, Key::L))),
    (Action::Connect, "Connect a program", Some((false, Key::G))),
    (Action::Edit, "Edit", Some((false, Key::E))),
    (Action::Duplicate, "Duplicate", Some((true, Key::N))),
    (Action::Advance, "Advance", Some((true, Key::A))),
    (Action::Pause, "Pause", Some((false, Key::P))),
    (Action::Resume, "Resume", Some((true, Key::P))),
    (Action::Restart, "Restart", Some((true, Key::R))),
    (Action::Delete, "Delete", Some((true, Key::D))),
    (Action::ChangeMany, "Change many", Some((false, Key::M))),
    (Action::Import, "Import", Some((false, Key::I))),
    (Action::Apply, "Apply a file", Some((true, Key::I))),
    (Action::Export, "Export", Some((true, Key::E))),
    (Action::BackUp, "Back up", Some((true, Key::B))),
    (Action::NewToken, "New token", None),
    (Action::Recover, "Recover the store", None),
    (Action::Restore, "Restore a backup", None),
    (Action::Upgrade, "Upgrade the store", None),
    (Action::Refresh, "Refresh now", Some((false, Key::R))),
    (Action::SwitchTheme, "Switch theme", Some((true, Key::L))),
    (Action::Palette, "Commands", Some((false, Key::K))),
];

impl Action {
    /// As the palette lists them.
    pub fn all() -> impl Iterator<Item = Action> {
        ACTIONS.iter().map(|(action, ..)| *action)
    }

    /// The action whose shortcut has just been pressed.
    pub fn pressed(ui: &Ui) -> Option<Action> {
        // Those with Shift come first, since a shortcut also matches with Shift held.
        let mut keyed: Vec<_> =
            Action::all().filter_map(|action| Some((action, action.shortcut()?))).collect();
        keyed.sort_by_key(|(_, keys)| !keys.modifiers.shift);
        keyed
            .into_iter()
            .find(|(_, keys)| ui.input_mut(|input| input.consume_shortcut(keys)))
            .map(|(action, _)| action)
    }

    fn facts(self) -> &'static Facts {
        ACTIONS.iter().find(|(action, ..)| *action == self).expect("each action has a row")
    }

    pub fn label(self) -> &'static str {
        self.facts().1
    }

    pub fn shortcut(self) -> Option<KeyboardShortcut> {
        let modifiers =
            |shift| if shift { Modifiers::COMMAND | Modifiers::SHIFT } else { Modifiers::COMMAND };
        self.facts().2.map(|(shift, key)| KeyboardShortcut::new(modifiers(shift), key))
    }

    /// Why it cannot be taken now.
    pub fn refusal(self, situation: Situation) -> Option<&'static str> {
        use Action::*;
        match (self, situation.role) {
            (Go(_) | Recover | Restore | Refresh | SwitchTheme | Palette, _) => None,
            (_, None) => Some("No server has answered yet."),
            (Search | Export, _) => None,
            (Ledger, Some(Role::Issuer)) => Some("An issuer token cannot read the ledger."),
            (Ledger, _) => {
                (!situation.has_ledger).then_some("Open or select a sequence that keeps a ledger first.")
            }
            (Connect, _) if situation.has_sequence => None,
            (_, Some(Role::Viewer)) => read_only(Role::Viewer),
            (_, Some(Role::Issuer)) if self != Draw => read_only(Role::Issuer),
            (New | ChangeMany | Import | Apply | BackUp | Upgrade | NewToken, _) => None,
            (Pause, _) if situation.is_paused => Some("It is paused already."),
            (Resume, _) if situation.has_sequence && !situation.is_paused => Some("It is not paused."),
            _ => (!situation.has_sequence).then_some("Open or select a sequence first."),
        }
    }

    /// Its button, which asks for it when clicked.
    pub fn button(self, ui: &mut Ui, tone: Tone, situation: Situation, commands: &mut Vec<Command>) {
        if button(ui, self.label(), tone, self.refusal(situation)) {
            commands.push(Command::Do(self));
        }
    }
}

/// Why a role cannot change things.
pub fn read_only(role: Role) -> Option<&'static str> {
    match role {
        Role::Admin => None,
        Role::Viewer => Some("Read only: this is a viewer token. Changes and draws need an admin token."),
        Role::Issuer => Some(
            "This is an issuer token, which can only draw from its own sequences. Changes need an admin token.",
        ),
    }
}
