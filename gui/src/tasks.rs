//! Work that must not hold up the window.

use std::sync::mpsc::{Receiver, Sender, channel};

use egui::Context;

use crate::App;

type Finish = Box<dyn FnOnce(&mut App) + Send>;

pub struct Tasks {
    ctx: Context,
    finished: (Sender<Finish>, Receiver<Finish>),
}

impl Tasks {
    pub fn new(ctx: &Context) -> Tasks {
        Tasks { ctx: ctx.clone(), finished: channel() }
    }

    /// Runs `work` on a thread, and then `finish` on the UI's.
    pub fn spawn<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
        finish: impl FnOnce(&mut App, T) + Send + 'static,
    ) {
        let (ctx, finished) = (self.ctx.clone(), self.finished.0.clone());
        std::thread::spawn(move || {
            let result = work();
            if finished.send(Box::new(move |app| finish(app, result))).is_ok() {
                ctx.request_repaint();
            }
        });
    }

    pub fn next_finished(&self) -> Option<Finish> {
        self.finished.1.try_recv().ok()
    }
}
