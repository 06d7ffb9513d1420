//! The page's side of the conversation with its worker.

use std::cell::RefCell;
use std::rc::Rc;

use ctxscope_lab::Remote;
use ctxscope_lab::protocol::{Command, Event, SCRIPT};
use ctxscope_ui::browser::choose_files;
use ctxscope_workers::{Dropped, Running};

#[derive(Default)]
struct Connection {
    listener: Option<Rc<dyn Fn(Event)>>,
    /// None after a crash, until the next command.
    worker: Option<Running<Remote<Command, Event>>>,
}

thread_local! {
    static CONNECTION: RefCell<Connection> = RefCell::default();
}

pub fn start(listener: impl Fn(Event) + 'static) {
    CONNECTION.with_borrow_mut(|connection| connection.listener = Some(Rc::new(listener)));
    send(Command::Start);
}

pub fn send(command: Command) {
    CONNECTION.with_borrow_mut(|connection| {
        connection
            .worker
            .get_or_insert_with(|| ctxscope_workers::spawn(SCRIPT, receive, crashed))
            .send(command);
    });
}

/// Asks the user for files, or for a folder, and sends the command that is made of them.
pub fn send_chosen(folder: bool, command: fn(Vec<Dropped>) -> Command) {
    choose_files(folder, move |chosen| send(command(chosen)));
}

fn receive(event: Event) {
    // The listener may send a command before it returns.
    if let Some(listener) = CONNECTION.with_borrow(|connection| connection.listener.clone()) {
        listener(event);
    }
}

fn crashed(cause: String) {
    CONNECTION.with_borrow_mut(|connection| connection.worker = None);
    receive(Event::Idle(Some(format!("The lab's worker stopped: {cause}"))));
}
