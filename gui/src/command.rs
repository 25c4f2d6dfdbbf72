//! What an operator can ask for. An action has one label, shortcut and rule, wherever it is offered.

use egui::{Key, KeyboardShortcut, Modifiers, Ui};
use seqmark_api::Role;
use seqmark_core::Name;

use crate::design::widgets::{Tone, button};
use crate::settings::Connection;
use crate::write::Write;

#[derive(Clone, Copy, PartialEq)]
pub enum Page {
    Sequences,
    Autocreate,
    Tokens,
    Audit,
    Connections,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Go(Page),
    Search,
    New,
    Draw,
    Edit,
    Duplicate,
    Advance,
    Restart,
    Delete,
    Export,
    Recover,
    RecoverStore,
    Upgrade,
    NewToken,
    Refresh,
    SwitchTheme,
    Palette,
}

/// What views return.
#[expect(clippy::large_enum_variant, reason = "there are a few at a time")]
pub enum Command {
    Do(Action),
    Open(Name),
    Send(Write),
    Revoke(Name),
    Copy(String),
    CloseDialog,
    Connect(Connection),
    SaveConnection { connection: Connection, token: Option<String>, replaces: Option<Connection> },
    Forget(Connection),
    StartServer,
    ChooseFile,
    Quit { stop_server: bool },
}

/// What decides whether an action can be taken now.
#[derive(Clone, Copy, Default)]
pub struct Situation {
    /// `None` until a server has answered.
    pub role: Option<Role>,
    pub has_sequence: bool,
}

impl Action {
    /// Those with Shift come first, since a shortcut also matches with Shift held.
    pub const ALL: [Action; 21] = {
        use Action::*;
        [
            Duplicate,
            Advance,
            Restart,
            Delete,
            Export,
            SwitchTheme,
            New,
            Draw,
            Edit,
            Search,
            Recover,
            NewToken,
            Refresh,
            Go(Page::Sequences),
            Go(Page::Autocreate),
            Go(Page::Tokens),
            Go(Page::Audit),
            Go(Page::Connections),
            RecoverStore,
            Upgrade,
            Palette,
        ]
    };

    fn facts(self) -> (&'static str, Option<(bool, Key)>) {
        match self {
            Action::Go(Page::Sequences) => ("Sequences", Some((false, Key::Num1))),
            Action::Go(Page::Autocreate) => ("Autocreate", Some((false, Key::Num2))),
            Action::Go(Page::Tokens) => ("Tokens", Some((false, Key::Num3))),
            Action::Go(Page::Audit) => ("Audit trail", Some((false, Key::Num4))),
            Action::Go(Page::Connections) => ("Connections", Some((false, Key::Num5))),
            Action::Search => ("Search sequences", Some((false, Key::F))),
            Action::New => ("New sequence", Some((false, Key::N))),
            Action::Draw => ("Draw IDs", Some((false, Key::D))),
            Action::Edit => ("Edit", Some((false, Key::E))),
            Action::Duplicate => ("Duplicate", Some((true, Key::N))),
            Action::Advance => ("Advance", Some((true, Key::A))),
            Action::Restart => ("Restart", Some((true, Key::R))),
            Action::Delete => ("Delete", Some((true, Key::D))),
            Action::Export => ("Export CSV", Some((true, Key::E))),
            Action::Recover => ("Advance by a margin", None),
            Action::RecoverStore => ("Recover the store", None),
            Action::Upgrade => ("Upgrade the store", None),
            Action::NewToken => ("New token", None),
            Action::Refresh => ("Refresh now", Some((false, Key::R))),
            Action::SwitchTheme => ("Switch theme", Some((true, Key::L))),
            Action::Palette => ("Commands", Some((false, Key::K))),
        }
    }

    pub fn label(self) -> &'static str {
        self.facts().0
    }

    pub fn shortcut(self) -> Option<KeyboardShortcut> {
        let modifiers =
            |shift| if shift { Modifiers::COMMAND | Modifiers::SHIFT } else { Modifiers::COMMAND };
        self.facts().1.map(|(shift, key)| KeyboardShortcut::new(modifiers(shift), key))
    }

    /// Why it cannot be taken now.
    pub fn refusal(self, situation: Situation) -> Option<&'static str> {
        use Action::*;
        match (self, situation.role) {
            (Go(_) | Refresh | SwitchTheme | Palette, _) => None,
            (_, None) => Some("No server has answered yet."),
            (Search | Export, _) => None,
            (_, Some(Role::Viewer)) => read_only(Role::Viewer),
            (_, Some(Role::Issuer)) if self != Draw => read_only(Role::Issuer),
            (New | Recover | RecoverStore | Upgrade | NewToken, _) => None,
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
