//! The page, as its worker sees it.

use std::cell::RefCell;

use ctxscope_lab::protocol::{Event, Progress};
use js_sys::Date;

const PROGRESS_INTERVAL_MS: f64 = 100.0;

pub struct Page {
    respond: Box<dyn Fn(Event)>,
    /// The last label of progress, and when it was shown.
    shown: RefCell<(String, f64)>,
}

impl Page {
    pub fn new(respond: impl Fn(Event) + 'static) -> Self {
        Self { respond: Box::new(respond), shown: RefCell::default() }
    }

    pub fn tell(&self, event: Event) {
        (self.respond)(event);
    }

    /// A label that stays the same is passed on ten times a second.
    pub fn progress(&self, label: &str, share: Option<f64>) {
        let (mut shown, now) = (self.shown.borrow_mut(), Date::now());
        if shown.0 != label || now - shown.1 >= PROGRESS_INTERVAL_MS {
            *shown = (label.into(), now);
            self.tell(Event::Progress(Progress { label: label.into(), share }));
        }
    }
}
