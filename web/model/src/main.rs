//! The worker that holds one copy of a model, and the only part of the site with Burn in it.

use std::cell::{OnceCell, RefCell};

use ctxscope_llm::{Config, Model, Result, WeightsFile, gpu_failure};
use ctxscope_model::{Order, Report, Weights};
use gloo_worker::{Codec, HandlerId, Registrable, Worker, WorkerScope};
use js_sys::Uint8Array;
use serde::{Deserialize, Serialize};
use wasm_bindgen::JsValue;
use web_sys::FileReaderSync;

thread_local! {
    static LAB: OnceCell<(WorkerScope<ModelWorker>, HandlerId)> = const { OnceCell::new() };
    /// It is taken out while an order uses it.
    static MODEL: RefCell<Option<Model>> = const { RefCell::new(None) };
}

unsafe extern "C" {
    /// Burn's dependencies have many static constructors. Unless the module calls this itself, the linker runs
    /// them all again at each call into it, which is hundreds of times for one prompt.
    fn __wasm_call_ctors();
}

fn main() {
    // SAFETY: it is called once, before anything else.
    unsafe { __wasm_call_ctors() };
    // A panic inside a promise would otherwise leave the lab waiting for ever.
    std::panic::set_hook(Box::new(|panic| {
        let cause = gpu_failure().map_or_else(|| panic.to_string(), str::to_owned);
        report(Report::Failed(format!("The model stopped: {cause}")));
    }));
    ModelWorker::registrar().encoding::<JsValues>().register();
}

fn report(report: Report) {
    LAB.with(|lab| {
        if let Some((scope, id)) = lab.get() {
            scope.respond(*id, report);
        }
    });
}

async fn obey(order: Order) -> Result<Report> {
    let loaded = || MODEL.take().ok_or("No model is loaded.");
    let (model, answer) = match order {
        Order::Greet => return Ok(Report::Ready),
        Order::Load { config, weights, on_gpu } => {
            let files: Vec<BlobFile> = weights.into_iter().map(|Weights(blob)| BlobFile(blob)).collect();
            let progress = |share| report(Report::Progress(share));
            (Model::load(Config::parse(&config)?, &files, on_gpu, progress).await?, Report::Ready)
        }
        Order::Next(tokens) => {
            let mut model = loaded()?;
            let token = model.next(&tokens).await?;
            (model, Report::Token(token))
        }
        Order::Logits { tokens, chunk } => {
            let mut model = loaded()?;
            let logits = model.logits(&tokens, chunk).await?;
            (model, Report::Logits(logits))
        }
    };
    MODEL.set(Some(model));
    Ok(answer)
}

struct ModelWorker;

impl Worker for ModelWorker {
    type Message = ();
    type Input = Order;
    type Output = Report;

    fn create(_: &WorkerScope<Self>) -> Self {
        Self
    }

    fn update(&mut self, _: &WorkerScope<Self>, (): ()) {}

    fn received(&mut self, scope: &WorkerScope<Self>, order: Order, id: HandlerId) {
        LAB.with(|lab| {
            lab.get_or_init(|| (scope.clone(), id));
        });
        wasm_bindgen_futures::spawn_local(async { report(obey(order).await.unwrap_or_else(Report::Failed)) });
    }
}

/// The encoding of `ctxscope-workers`, on which this crate must not depend.
struct JsValues;

impl Codec for JsValues {
    fn encode<I: Serialize>(report: I) -> JsValue {
        serde_wasm_bindgen::to_value(&report).expect("a report has a JavaScript form")
    }

    fn decode<O: for<'de> Deserialize<'de>>(order: JsValue) -> O {
        serde_wasm_bindgen::from_value(order).expect("both threads are of one build")
    }
}

struct BlobFile(web_sys::Blob);

impl WeightsFile for BlobFile {
    fn size(&self) -> u64 {
        self.0.size() as u64
    }

    fn read(&self, start: u64, bytes: usize) -> Result<Vec<u8>> {
        let part = self.0.slice_with_f64_and_f64(start as f64, (start + bytes as u64) as f64);
        let read = part.and_then(|part| FileReaderSync::new()?.read_as_array_buffer(&part));
        let buffer =
            read.map_err(|_| "The weights cannot be read. Their file may have changed or been moved.")?;
        Ok(Uint8Array::new(&buffer).to_vec())
    }
}
