//! The worker's end of the [`protocol`](crate::protocol). Commands wait here, so each sees what the one before it opened.

use std::cell::RefCell;

use ctxscope_workers::{HandlerId, Worker, WorkerScope};
use futures_channel::mpsc::{self, UnboundedReceiver, UnboundedSender};

use crate::protocol::{Command, Event, Reply};

/// The worker's file in the site.
pub const SCRIPT: &str = "worker.js";

thread_local! {
    static WAITING: RefCell<Option<UnboundedSender<Command>>> = const { RefCell::new(None) };
    /// Whoever started this worker.
    static OWNER: RefCell<Option<(WorkerScope<Mailbox>, HandlerId)>> = const { RefCell::new(None) };
}

pub struct Mailbox;

impl Worker for Mailbox {
    type Message = ();
    type Input = Command;
    type Output = Reply;

    fn create(_: &WorkerScope<Self>) -> Self {
        Self
    }

    fn update(&mut self, _: &WorkerScope<Self>, (): ()) {}

    fn connected(&mut self, scope: &WorkerScope<Self>, owner: HandlerId) {
        OWNER.set(Some((scope.clone(), owner)));
    }

    fn received(&mut self, _: &WorkerScope<Self>, command: Command, _: HandlerId) {
        post(command);
    }
}

/// Makes this thread the viewer's worker, and gives its commands in order.
pub fn open() -> UnboundedReceiver<Command> {
    let (sender, commands) = mpsc::unbounded();
    WAITING.set(Some(sender));
    ctxscope_workers::register::<Mailbox>();
    commands
}

/// Puts a command behind those that are waiting.
pub fn post(command: Command) {
    WAITING.with_borrow(|waiting| {
        if let Some(waiting) = waiting {
            let _ = waiting.unbounded_send(command);
        }
    });
}

pub fn reply(reply: Reply) {
    OWNER.with_borrow(|owner| {
        if let Some((scope, owner)) = owner {
            scope.respond(*owner, reply);
        }
    });
}

pub fn emit(event: Event) {
    reply(Reply::Event(event));
}
