//! The recall lab's worker. It runs experiments off the page's thread.

mod bench;
mod browser;
mod copies;
mod gate;
mod gpu;
mod local;
mod page;
mod session;
mod storage;

use std::rc::Rc;

use ctxscope_lab::protocol::{Command, Event};
use ctxscope_workers::{HandlerId, Worker, WorkerScope};

use bench::Bench;
use page::Page;

fn main() {
    ctxscope_workers::fetch::vocabularies_when_needed();
    ctxscope_workers::register::<LabWorker>();
}

struct LabWorker(Rc<Bench>);

impl Worker for LabWorker {
    type Message = ();
    type Input = Command;
    type Output = Event;

    fn create(_: &WorkerScope<Self>) -> Self {
        Self(Rc::default())
    }

    fn update(&mut self, _: &WorkerScope<Self>, (): ()) {}

    /// Commands are handled side by side, since one may be to stop another.
    fn received(&mut self, scope: &WorkerScope<Self>, command: Command, id: HandlerId) {
        let (bench, scope) = (self.0.clone(), scope.clone());
        let page = Page::new(move |event| scope.respond(id, event));
        wasm_bindgen_futures::spawn_local(async move {
            if let Err(error) = bench.handle(command, &page).await {
                page.tell(Event::Failed(error.message));
            }
        });
    }
}
