//! Work that must not hold up the window.

use std::sync::mpsc::{Receiver, Sender, channel};

use egui::Context;

type Finish<State> = Box<dyn FnOnce(&mut State) + Send>;

pub struct Tasks<State> {
    ctx: Context,
    finished: (Sender<Finish<State>>, Receiver<Finish<State>>),
}

impl<State: 'static> Tasks<State> {
    pub fn new(ctx: &Context) -> Self {
        Tasks { ctx: ctx.clone(), finished: channel() }
    }

    /// Runs `work` on a thread, and then `finish` on the UI's.
    pub fn spawn<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
        finish: impl FnOnce(&mut State, T) + Send + 'static,
    ) {
        let (ctx, finished) = (self.ctx.clone(), self.finished.0.clone());
        std::thread::spawn(move || {
            let result = work();
            if finished.send(Box::new(move |state| finish(state, result))).is_ok() {
                ctx.request_repaint();
            }
        });
    }

    pub fn next_finished(&self) -> Option<Finish<State>> {
        self.finished.1.try_recv().ok()
    }
}
