//! An operator at the app.

use std::sync::Arc;

use egui::accesskit::Role;
use egui::{Key, Modifiers, OutputCommand, Ui, Vec2};
use egui_kittest::kittest::{NodeT, Queryable};
use egui_kittest::{Harness, Node};
use seqmark_admin::{App, Surroundings};
use seqmark_tests::{ADMIN_TOKEN, Sandbox, Served, eventually, program};

pub const CTRL: Modifiers = Modifiers::COMMAND;
pub const CTRL_SHIFT: Modifiers = Modifiers::COMMAND.plus(Modifiers::SHIFT);

pub struct Operator {
    pub harness: Harness<'static, Option<App>>,
    pub clipboard: String,
    pub has_quit: bool,
}

/// Surroundings that reach nothing outside the sandbox.
pub fn surroundings(home: &Sandbox) -> Surroundings {
    let own = Surroundings::new(home.path(""));
    Surroundings {
        server_program: Some(program("seqmark")),
        server_address: "127.0.0.1:0".into(),
        witness_folder: Some(home.witness().into()),
        use_keyring: false,
        ..own
    }
}

pub fn with_token(home: &Sandbox, url: &str, token: &str) -> Surroundings {
    Surroundings { url: Some(url.into()), token: Some(token.into()), ..surroundings(home) }
}

/// A server with some sequences, and the app connected to it.
pub fn connected(sequences: &[&str]) -> (Sandbox, Served, Operator) {
    connected_in(Sandbox::default(), sequences)
}

pub fn connected_in(home: Sandbox, sequences: &[&str]) -> (Sandbox, Served, Operator) {
    let server = home.serve("");
    sequences.iter().for_each(|json| drop(server.create(json)));
    let mut operator = Operator::at_the_table(with_token(&home, &server.url, ADMIN_TOKEN));
    operator.sees(if sequences.is_empty() { "No sequences yet" } else { "Sort by name" });
    (home, server, operator)
}

fn text_of(node: &egui_kittest::kittest::AccessKitNode) -> String {
    let is_text = node.role() == Role::Label;
    if is_text { node.value() } else { node.label() }.unwrap_or_default()
}

impl Operator {
    pub fn start(surroundings: Surroundings) -> Operator {
        Operator::sized(surroundings, Vec2::new(1280.0, 800.0), 1.0)
    }

    /// Starts the app, and goes from the overview to the sequences.
    pub fn at_the_table(surroundings: Surroundings) -> Operator {
        let mut operator = Operator::start(surroundings);
        operator.sees("Last backup").presses(CTRL, Key::Num2);
        operator
    }

    pub fn sized(surroundings: Surroundings, size: Vec2, scale: f32) -> Operator {
        let frame = move |ui: &mut Ui, app: &mut Option<App>| match app {
            // Its fonts arrive with the next frame.
            None => {
                ui.ctx().add_font_provider(Arc::new(egui_system_font_provider::SystemFontProvider::new()));
                *app = Some(App::new(ui.ctx(), surroundings.clone()));
                ui.ctx().options_mut(|options| options.max_passes = std::num::NonZeroUsize::MIN);
            }
            Some(app) => {
                app.logic(ui.ctx());
                // Without the harness's margin.
                ui.scope_builder(egui::UiBuilder::new().max_rect(ui.ctx().content_rect()), |ui| app.ui(ui));
            }
        };
        let harness = Harness::builder()
            .with_size(size)
            .with_pixels_per_point(scale)
            .with_render_cursor(false)
            .allow_missing_glyphs();
        Operator { harness: harness.build_ui_state(frame, None), clipboard: String::new(), has_quit: false }
    }

    /// Saves a picture, if `SEQMARK_SCREENSHOTS` names a folder.
    pub fn is_pictured(&mut self, name: &str) {
        self.frames(6);
        if let Some(folder) = std::env::var_os("SEQMARK_SCREENSHOTS").map(std::path::PathBuf::from) {
            self.harness.render().unwrap().save(folder.join(format!("{name}.png"))).unwrap();
        }
    }

    pub fn frames(&mut self, count: usize) -> &mut Operator {
        for _ in 0..count {
            self.harness.step();
            let output = self.harness.output();
            for command in &output.platform_output.commands {
                if let OutputCommand::CopyText(text) = command {
                    self.clipboard.clone_from(text);
                }
            }
            self.has_quit |= output
                .viewport_output
                .values()
                .any(|viewport| viewport.commands.contains(&egui::ViewportCommand::Close));
        }
        self
    }

    /// All the text that a screen reader would find.
    pub fn texts(&self) -> Vec<String> {
        let nodes = self.harness.query_all_by(|node| node.role() != Role::TextRun);
        nodes.map(|node| text_of(&node.accesskit_node())).filter(|text| !text.is_empty()).collect()
    }

    #[track_caller]
    pub fn until(&mut self, what: &str, is_so: impl Fn(&Operator) -> bool) -> &mut Operator {
        let began = std::time::Instant::now();
        eventually(what, || {
            assert!(began.elapsed().as_secs() < 55, "gave up waiting until {what}: {:?}", self.texts());
            is_so(self.frames(1)).then_some(())
        });
        self
    }

    #[track_caller]
    pub fn sees(&mut self, text: &str) -> &mut Operator {
        self.until(&format!("{text:?} shows"), |operator| {
            operator.texts().iter().any(|shown| shown.contains(text))
        })
    }

    #[track_caller]
    pub fn sees_no(&mut self, text: &str) -> &mut Operator {
        self.until(&format!("{text:?} goes"), |operator| {
            operator.texts().iter().all(|shown| !shown.contains(text))
        })
    }

    /// The last control with a name, which is the dialog's if one is open. A row's name starts
    /// with its sequence's.
    fn control<'a>(&'a self, name: &'a str) -> Option<Node<'a>> {
        let is_named = move |label: String| {
            label == name || label.strip_prefix(name).is_some_and(|rest| rest.starts_with("; "))
        };
        self.harness
            .query_all_by(move |node| node.role() != Role::Label && node.label().is_some_and(is_named))
            .last()
    }

    pub fn can(&self, name: &str) -> bool {
        self.control(name).is_some_and(|node| !node.accesskit_node().is_disabled())
    }

    pub fn value_of(&self, field: &str) -> String {
        self.control(field).and_then(|node| node.value()).unwrap_or_default()
    }

    /// The top of a control.
    pub fn place_of(&self, name: &str) -> f32 {
        self.control(name).unwrap().rect().top()
    }

    /// Whether some texts show in this order.
    pub fn has_in_order(&self, parts: &[&str]) -> bool {
        let mut texts = self.texts().into_iter();
        parts.iter().all(|part| texts.any(|text| text.contains(part)))
    }

    pub fn focused(&self) -> String {
        self.harness
            .query_all_by(|node| node.is_focused())
            .last()
            .map(|node| text_of(&node.accesskit_node()))
            .unwrap_or_default()
    }

    #[track_caller]
    pub fn clicks(&mut self, name: &str) -> &mut Operator {
        self.until(&format!("{name:?} can be used"), |operator| operator.can(name)).frames(2);
        let node = self.control(name).unwrap();
        // The pointer is gone again before the app can be waiting for it.
        node.click_accesskit();
        self.frames(3)
    }

    #[track_caller]
    pub fn fills(&mut self, field: &str, text: &str) -> &mut Operator {
        self.until(&format!("{field:?} can be used"), |operator| operator.can(field)).frames(2);
        self.control(field).unwrap().focus();
        self.frames(2).presses(CTRL, Key::A).presses(Modifiers::NONE, Key::Backspace).types(text)
    }

    #[track_caller]
    pub fn tabs_to(&mut self, name: &str) -> &mut Operator {
        self.until(&format!("{name:?} can be used"), |operator| operator.can(name));
        assert!(
            (0..60).any(|_| self.focused() == name || self.hits(Key::Tab).focused() == name),
            "Tab misses {name}"
        );
        self
    }

    pub fn types(&mut self, text: &str) -> &mut Operator {
        self.harness.event(egui::Event::Paste(text.into()));
        self.frames(2)
    }

    pub fn presses(&mut self, modifiers: Modifiers, key: Key) -> &mut Operator {
        // One at a time, since the harness keeps only the output of its last frame.
        for pressed in [true, false] {
            self.harness.event(egui::Event::Key {
                key,
                physical_key: None,
                pressed,
                repeat: false,
                modifiers,
            });
            self.frames(2);
        }
        self
    }

    pub fn hits(&mut self, key: Key) -> &mut Operator {
        self.presses(Modifiers::NONE, key)
    }

    /// The names in the table, from the top.
    pub fn rows(&self) -> Vec<String> {
        self.texts()
            .iter()
            .filter(|text| text.contains("; Start "))
            .map(|text| text.split("; ").next().unwrap().into())
            .collect()
    }

    pub fn closes_the_window(&mut self) -> &mut Operator {
        self.harness
            .input_mut()
            .viewports
            .entry(egui::ViewportId::ROOT)
            .or_default()
            .events
            .push(egui::ViewportEvent::Close);
        self.frames(2)
    }
}
