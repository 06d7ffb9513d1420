//! Where a run waits while it is paused, or has asked a question.

use std::cell::RefCell;

use ctxscope_lab::protocol::{Event, Question};
use futures_channel::oneshot;

use crate::page::Page;

#[derive(Default)]
pub struct Gate {
    /// None while it is open. Dropping a sender lets its lane through.
    waiting: RefCell<Option<Vec<oneshot::Sender<()>>>>,
}

impl Gate {
    pub fn close(&self) {
        self.waiting.borrow_mut().get_or_insert_default();
    }

    pub fn open(&self) {
        self.waiting.take();
    }

    pub async fn pass(&self) {
        let (sender, opened) = oneshot::channel();
        match &mut *self.waiting.borrow_mut() {
            Some(waiting) => waiting.push(sender),
            None => return,
        }
        let _ = opened.await;
    }

    /// Returns on a yes. A no stops the run.
    pub async fn confirm(&self, page: &Page, text: String, yes: &str) {
        self.close();
        page.tell(Event::Ask(Question { text, yes: yes.into() }));
        self.pass().await;
    }
}
