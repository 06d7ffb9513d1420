//! The page's side of the conversation with its worker.

use std::cell::RefCell;

use ctxscope_ui::browser::download;
use ctxscope_web::mailbox::{Mailbox, SCRIPT};
use ctxscope_web::protocol::{Command, Event, Offer, Question, Reply, Setup};
use ctxscope_workers::Running;
use futures_channel::oneshot;

use crate::state::{Action, Dispatch};

#[derive(Default)]
struct Connection {
    dispatch: Option<Dispatch>,
    /// None after a crash, until the next command. One that cannot be loaded is thus not started over and over.
    worker: Option<Running<Mailbox>>,
    /// What a new worker needs to go on from where the last one was.
    setup: Setup,
    offer: Offer,
    /// Those who have asked for the open run's files.
    want_files: Vec<oneshot::Sender<js_sys::Array>>,
}

thread_local! {
    static CONNECTION: RefCell<Connection> = RefCell::default();
}

impl Connection {
    fn worker(&mut self) -> &Running<Mailbox> {
        self.worker.get_or_insert_with(|| {
            let worker = ctxscope_workers::spawn(SCRIPT, receive, crashed);
            worker.send(Command::SetUp(self.setup.clone()));
            worker.send(Command::Resume(self.offer.clone()));
            worker
        })
    }
}

/// Starts a new worker, in place of any other.
pub fn start(dispatch: Dispatch) {
    let mut connection = Connection { dispatch: Some(dispatch), ..Connection::default() };
    connection.worker();
    CONNECTION.set(connection);
}

pub fn send(command: Command) {
    CONNECTION.with_borrow_mut(|connection| connection.worker().send(command));
}

pub fn ask(question: Question) {
    send(Command::Ask(question));
}

/// Those of the open run. None if the work is cancelled first.
pub async fn files() -> Option<js_sys::Array> {
    let (sender, files) = oneshot::channel();
    CONNECTION.with_borrow_mut(|connection| connection.want_files.push(sender));
    ask(Question::Files);
    files.await.ok()
}

/// The engine cannot be interrupted, so its worker is replaced.
pub fn cancel() {
    if let Some(dispatch) = CONNECTION.take().dispatch {
        dispatch.dispatch(Action::Cancelled);
        start(dispatch);
    }
}

pub fn dispatch(action: Action) {
    // The page may be drawn, and send a command, before this returns.
    if let Some(dispatch) = CONNECTION.with_borrow(|connection| connection.dispatch.clone()) {
        dispatch.dispatch(action);
    }
}

pub fn show_error(message: impl Into<String>) {
    dispatch(Action::Engine(Event::Idle(Some(message.into()))));
}

fn receive(reply: Reply) {
    match reply {
        Reply::Event(event) => dispatch(Action::Engine(event)),
        Reply::Download { name, text } => download(&name, &text),
        Reply::Files(files) => {
            for waiting in CONNECTION.with_borrow_mut(|connection| std::mem::take(&mut connection.want_files))
            {
                let _ = waiting.send(files.clone());
            }
        }
        Reply::SetUp(setup) => CONNECTION.with_borrow_mut(|connection| connection.setup = setup),
        Reply::Offered(offer) => CONNECTION.with_borrow_mut(|connection| connection.offer = offer),
        Reply::Surveyed(_) => unreachable!("only a worker asks for a survey"),
    }
}

fn crashed(cause: String) {
    CONNECTION.with_borrow_mut(|connection| connection.worker = None);
    show_error(format!("The engine stopped, for lack of memory or by a fault of its own: {cause}"));
}
