//! What the user has handed over, and the commands that act on it.

use std::cell::RefCell;

use ctxscope_core::Result;
use ctxscope_lab::protocol::{Command, Event, Machine, Material, Order};
use ctxscope_recall::Run;
use ctxscope_workers::Dropped;
use futures_util::future::{AbortHandle, abortable};

use crate::browser::text_of;
use crate::gate::Gate;
use crate::local::Folder;
use crate::page::Page;
use crate::session::Session;
use crate::{gpu, storage};

#[derive(Default)]
pub struct Bench {
    folder: RefCell<Option<Folder>>,
    material: RefCell<Material>,
    gate: Gate,
    running: RefCell<Option<AbortHandle>>,
}

impl Bench {
    pub async fn handle(&self, command: Command, page: &Page) -> Result<()> {
        match command {
            Command::Pause => self.gate.close(),
            Command::Proceed => self.gate.open(),
            Command::Stop => self.stop(),
            Command::Import(files) => import(&files, page).await?,
            Command::Delete(started) => storage::delete_run(&started).await?,
            Command::Start => {
                restore(page).await;
                self.describe(page).await;
            }
            Command::Run(order) => {
                self.run(*order, page).await;
                self.describe(page).await;
            }
            Command::ClearModels => {
                storage::clear_models().await?;
                self.describe(page).await;
            }
            Command::UseFolder(files) => {
                self.folder.replace(Folder::of(files));
                self.describe(page).await;
            }
            Command::UseMaterial(material) => {
                self.material.replace(material);
                self.describe(page).await;
            }
        }
        Ok(())
    }

    async fn run(&self, order: Order, page: &Page) {
        self.gate.open();
        let (folder, material) = (self.folder.borrow().clone(), self.material.borrow().clone());
        let (running, handle) = abortable(Session { page, gate: &self.gate, folder, material }.run(order));
        self.running.replace(Some(handle));
        // Dropping a stopped session ends its requests and its models' workers.
        let ending = running.await.unwrap_or(Ok(()));
        page.tell(Event::Idle(ending.err().map(|error| error.message)));
    }

    fn stop(&self) {
        if let Some(running) = self.running.take() {
            running.abort();
        }
    }

    async fn describe(&self, page: &Page) {
        let (gpu, model_bytes) = (gpu::find().await, storage::model_bytes().await);
        let material = self.material.borrow();
        page.tell(Event::Machine(Machine {
            gpu,
            model_bytes,
            folder: self.folder.borrow().as_ref().map(|folder| folder.name.clone()),
            material: material.files.first().map(|first| first.file.name()),
            is_from_viewer: material.settings.is_some(),
        }));
    }
}

/// A run that cannot be opened costs none of the others.
async fn restore(page: &Page) {
    let mut runs = Vec::new();
    for saved in storage::saved_runs().await {
        match saved {
            Ok(run) => runs.push(run),
            Err(error) => page.tell(Event::Failed(error.message)),
        }
    }
    page.tell(Event::Saved(runs));
}

async fn import(files: &[Dropped], page: &Page) -> Result<()> {
    for Dropped { path, file } in files {
        match Run::parse(&text_of(path, file).await?) {
            Ok(run) => {
                let is_saved = storage::save_run(&run).await.is_ok();
                page.tell(Event::Imported(Box::new(run)));
                if !is_saved {
                    page.tell(Event::Unsaved);
                }
            }
            Err(error) => page.tell(Event::Failed(error.message)),
        }
    }
    Ok(())
}
