//! What the app has other threads do, and taking in their results.

use seqmark_core::Change;

use crate::App;
use crate::command::Page;
use crate::design::format::sentence;
use crate::link::Server;
use crate::recovery::Order;
use crate::views::chrome::Toast;
use crate::write::{Done, Failed, Write};

impl App {
    pub(crate) fn send(&mut self, write: Write) {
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

    pub(crate) fn recover(&mut self, order: Order) {
        self.is_sending = true;
        self.tasks.spawn(
            || order.carry_out(),
            |app, outcome| {
                app.is_sending = false;
                app.recovery.finished(outcome);
                app.workspace.iter_mut().for_each(|workspace| workspace.link.refresh());
            },
        );
    }

    pub(crate) fn choose_file(&mut self) {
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
            (Some(path), None) if app.page == Page::Recovery => app.recovery.add_file(&path),
            (Some(path), None) => app.connect.ca_file = path,
            (None, _) => {}
        });
    }
}
