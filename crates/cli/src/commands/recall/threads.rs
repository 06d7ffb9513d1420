//! Copies of a model on the CPU, which share their weights and each run in a thread.

use std::cell::RefCell;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use ctxscope_core::{Error, ErrorCode, Result};
use ctxscope_engine::File;
use ctxscope_llm::{Config, Model, WeightsFile};
use ctxscope_recall::Lanes;

use crate::machine::in_thread;
use crate::progress::Stages;

pub struct Threads<'a> {
    config: &'a str,
    weights: Vec<Weights>,
    copies: RefCell<Vec<Arc<Mutex<Model>>>>,
    stages: &'a Stages,
}

struct Weights(Arc<dyn File>);

impl WeightsFile for Weights {
    fn size(&self) -> u64 {
        self.0.size()
    }

    fn read(&self, start: u64, bytes: usize) -> ctxscope_llm::Result<Vec<u8>> {
        let mut read = vec![0; bytes];
        self.0.read(start, &mut read).map_err(|error| error.message)?;
        Ok(read)
    }
}

fn failure(message: String) -> Error {
    Error::new(ErrorCode::Model, message)
}

impl<'a> Threads<'a> {
    pub fn new(config: &'a str, weights: Vec<Arc<dyn File>>, stages: &'a Stages) -> Self {
        Self {
            config,
            weights: weights.into_iter().map(Weights).collect(),
            copies: RefCell::default(),
            stages,
        }
    }
}

#[async_trait(?Send)]
impl Lanes for Threads<'_> {
    fn share_weights(&self) -> bool {
        true
    }

    async fn grow_to(&self, lanes: usize) -> Result<()> {
        let first =
            self.copies.borrow().first().map(|copy| copy.lock().expect("no pass has panicked").clone());
        let model = match first {
            Some(model) => model,
            None => {
                let progress = |share| self.stages.show("Loading the weights", Some(share));
                let config = Config::parse(self.config).map_err(failure)?;
                Model::load(config, &self.weights, false, progress).await.map_err(failure)?
            }
        };
        self.copies.borrow_mut().resize_with(lanes, || Arc::new(Mutex::new(model.clone())));
        Ok(())
    }

    async fn next(&self, lane: usize, tokens: Vec<u32>) -> Result<u32> {
        let copy = self.copies.borrow()[lane].clone();
        let pass =
            move || futures_executor::block_on(copy.lock().expect("no pass has panicked").next(&tokens));
        in_thread(pass).await.map_err(failure)
    }
}
