//! The viewer's worker. It runs the engine off the page's thread.

mod candidates;
mod files;
mod open_run;
mod reading;
mod served;
mod session;
mod survey;
mod tokenizers;

use ctxscope_web::mailbox::{self, emit};
use ctxscope_web::protocol::Event;
use futures_util::StreamExt;

use session::Session;

fn main() {
    ctxscope_workers::fetch::vocabularies_when_needed();
    let mut commands = mailbox::open();
    wasm_bindgen_futures::spawn_local(async move {
        let mut session = Session::default();
        while let Some(command) = commands.next().await {
            if let Err(error) = session.handle(command).await {
                emit(Event::Idle(Some(error.message)));
            }
        }
    });
}
