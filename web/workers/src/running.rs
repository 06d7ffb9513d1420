//! A worker, as seen by whoever started it.

use gloo::events::{EventListener, EventListenerOptions};
use gloo::worker::{Spawnable, Worker, WorkerBridge};
use js_sys::{Array, Object, Proxy, Reflect};
use serde::Serialize;
use serde::de::DeserializeOwned;
use wasm_bindgen::prelude::*;
use web_sys::{Blob, BlobPropertyBag, ErrorEvent, Url, WorkerOptions, WorkerType};

use crate::codec::JsValues;
use crate::site::site_url;

/// Dropping it ends the worker at once, even in the middle of its work.
pub struct Running<W: Worker> {
    bridge: WorkerBridge<W>,
    thread: web_sys::Worker,
    _failures: EventListener,
}

impl<W: Worker> Running<W> {
    /// It waits for the worker to load, if need be.
    pub fn send(&self, input: W::Input) {
        self.bridge.send(input);
    }
}

impl<W: Worker> Drop for Running<W> {
    fn drop(&mut self) {
        self.thread.terminate();
    }
}

/// `script` is the worker's file in the site, as wasm-bindgen writes it for the target `web`.
/// `on_failure` is told if the worker crashes or cannot be loaded. It is of no more use then.
pub fn spawn<W>(
    script: &str,
    on_output: impl Fn(W::Output) + 'static,
    on_failure: impl Fn(String) + 'static,
) -> Running<W>
where
    W: Worker<Input: Serialize + DeserializeOwned, Output: Serialize + DeserializeOwned> + 'static,
{
    let thread = start_thread(script).expect("the page may start workers");
    let options = EventListenerOptions::enable_prevent_default();
    let failures = EventListener::new_with_options(&thread, "error", options, move |event| {
        // Otherwise the failure would also be that of the thread which started this one.
        event.prevent_default();
        let message = event.dyn_ref().map(ErrorEvent::message);
        on_failure(message.unwrap_or_else(|| "it could not be loaded".into()));
    });
    let connect = || W::spawner().encoding::<JsValues>().callback(on_output).spawn_with_loader(script);
    let bridge = lending(&thread, connect).expect("the `Worker` constructor can be replaced");
    Running { bridge, thread, _failures: failures }
}

/// A worker loaded from an address takes its security policy from that response's headers, which a static host does not
/// send. One started from a blob inherits the page's.
fn start_thread(script: &str) -> Result<web_sys::Worker, JsValue> {
    let address = js_sys::JSON::stringify(&site_url(script).into())?;
    let loader = format!("import({address}).then((module) => module.default()).catch(reportError);");
    let kind = BlobPropertyBag::new();
    kind.set_type("text/javascript");
    let blob = Blob::new_with_str_sequence_and_options(&Array::of1(&loader.into()), &kind)?;

    let options = WorkerOptions::new();
    options.set_type(WorkerType::Module);
    options.set_name(&site_url("."));
    web_sys::Worker::new_with_options(&Url::create_object_url_with_blob(&blob)?, &options)
}

/// gloo keeps the thread that it starts to itself, and can neither end it nor tell that it has failed. So while
/// `connect` runs, `new Worker` gives it ours.
fn lending<T>(thread: &web_sys::Worker, connect: impl FnOnce() -> T) -> Result<T, JsValue> {
    let (global, name) = (js_sys::global(), JsValue::from("Worker"));
    let constructor = Reflect::get(&global, &name)?;
    let thread = thread.clone();
    let traps = Object::new();
    Reflect::set(&traps, &"construct".into(), &Closure::once_into_js(move || thread))?;

    Reflect::set(&global, &name, &Proxy::new(&constructor, &traps))?;
    let connected = connect();
    Reflect::set(&global, &name, &constructor)?;
    Ok(connected)
}
