//! Holding a token back: caps, an expiry, its patterns, or suspending it.

use egui::Ui;
use jiff::Timestamp;
use seqmark_api::{Period, Role, TokenChange, TokenStatus, parse_expiry};
use seqmark_core::{Code, Count, Name, Result};

use super::tokens::patterns;
use super::{Form, Submit};
use crate::command::Command;
use crate::design::field::{Field, optional};
use crate::design::format::{counted, grouped, moment, parse_moment};
use crate::design::widgets::{check, note};
use crate::link::{Snapshot, Wants};
use crate::write::Write;

#[derive(Clone, Default)]
struct Typed {
    per_minute: String,
    per_request: String,
    expires: String,
    patterns: String,
    suspended: bool,
}

pub struct Limit {
    name: Name,
    /// Its role, and the fields as they began. `None` until the token has been fetched.
    began: Option<(Role, Typed)>,
    typed: Typed,
    /// A sentence on what it has drawn lately.
    lately: String,
    is_missing: bool,
    wants_focus: bool,
}

fn cap(text: &str) -> Result<Option<u64>> {
    Ok(optional(text, Count::parse)?.map(Count::get))
}

fn expiry(text: &str) -> Result<Option<Timestamp>> {
    let when = |text: &str| parse_moment(text).map(Some).or_else(|_| parse_expiry(text, Timestamp::now()));
    optional(text, when).map(Option::flatten)
}

impl Limit {
    pub fn new(name: Name) -> Limit {
        Limit {
            name,
            began: None,
            typed: Typed::default(),
            lately: String::new(),
            is_missing: false,
            wants_focus: false,
        }
    }

    /// Only what was edited, so that another operator's change to the rest stays.
    fn change(&self) -> Result<TokenChange> {
        let (new, mut change) = (&self.typed, TokenChange::default());
        let (_, old) =
            self.began.as_ref().ok_or_else(|| Code::Invalid.error("the token has not been fetched"))?;
        change.max_per_minute =
            (new.per_minute != old.per_minute).then(|| cap(&new.per_minute)).transpose()?;
        change.max_per_request =
            (new.per_request != old.per_request).then(|| cap(&new.per_request)).transpose()?;
        change.expires_at = (new.expires != old.expires).then(|| expiry(&new.expires)).transpose()?;
        let listed = (new.patterns != old.patterns).then(|| patterns(&new.patterns)).transpose()?;
        change.patterns = listed.map(|listed| listed.into_iter().map(Into::into).collect());
        change.suspended = (new.suspended != old.suspended).then_some(new.suspended);
        if change == TokenChange::default() {
            Err(Code::Invalid.error("nothing has changed"))
        } else {
            Ok(change)
        }
    }
}

impl Form for Limit {
    fn title(&self) -> String {
        format!("Limit the token {}", self.name)
    }

    fn width(&self) -> f32 {
        480.0
    }

    fn want(&self, wants: &mut Wants) {
        wants.tokens = true;
        wants.token_usage.get_or_insert((self.name.clone(), Period::Hour));
    }

    fn see(&mut self, data: &Snapshot) {
        if let Some((_, usage)) =
            data.token_usage.as_ref().filter(|(asked, _)| *asked == (self.name.clone(), Period::Hour))
        {
            let mut minutes = std::collections::BTreeMap::<_, u64>::new();
            for window in usage.groups.iter().flat_map(|group| &group.drawn.windows) {
                let total = minutes.entry(window.at).or_default();
                *total = total.saturating_add(window.ids);
            }
            self.lately = match minutes.into_values().max() {
                Some(most) => {
                    format!("In its busiest minute of the last hour it drew {}.", counted(most, "ID"))
                }
                None => "It has drawn nothing in the last hour.".into(),
            };
        }
        let Some(tokens) = data.tokens.as_ref().filter(|_| self.began.is_none()) else { return };
        let found = tokens.iter().find(|each| Name::fold(&each.token.name) == self.name.key());
        self.is_missing = found.is_none();
        if let Some(TokenStatus { token, limits, .. }) = found {
            let [per_minute, per_request] = [limits.max_per_minute, limits.max_per_request]
                .map(|cap| cap.map(grouped).unwrap_or_default());
            let (expires, patterns) =
                (limits.expires_at.map(moment).unwrap_or_default(), token.patterns.join(", "));
            self.typed = Typed { per_minute, per_request, expires, patterns, suspended: limits.suspended };
            self.began = Some((token.role, self.typed.clone()));
        }
    }

    fn ui(&mut self, ui: &mut Ui, is_new: bool, _: &mut Vec<Command>) {
        self.wants_focus |= is_new;
        let Some((role, _)) = self.began else {
            ui.weak(if self.is_missing { "The store has no token of this name." } else { "Loading…" });
            return;
        };
        let (typed, focus) = (&mut self.typed, !ui.is_sizing_pass() && std::mem::take(&mut self.wants_focus));
        ui.label(&self.lately);
        ui.columns_const(|[left, right]| {
            let per_minute = Field::number("Most IDs a minute").hint("No cap").focus(focus);
            per_minute.show_checked(left, &mut typed.per_minute, cap);
            Field::number("Most IDs a request").hint("No cap").show_checked(
                right,
                &mut typed.per_request,
                cap,
            );
        });
        let checked = expiry(&typed.expires);
        Field::text("Expires")
            .hint("Never; or give a date, or a length of time such as 30d")
            .problem(&checked)
            .show(ui, &mut typed.expires);
        if role == Role::Issuer {
            let checked = patterns(&typed.patterns).map(drop);
            note(
                ui,
                "It may draw from the names that match these. Put commas between them; * matches anything.",
            );
            Field::text("Patterns").problem(&checked).show(ui, &mut typed.patterns);
        }
        check(ui, &mut typed.suspended, "Suspended: refuse its every request");
        note(
            ui,
            "Other tokens are not affected. A refusal says why, and when to try again. Programs keep the IDs that they already have.",
        );
    }

    fn submit(&self) -> Option<Submit> {
        let write = self.change().map(|change| Write::AlterToken(self.name.clone(), change));
        Some(Submit::new("Save limits", write))
    }
}
