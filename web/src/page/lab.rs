//! Hands the open run to the lab, and takes back what that measures.

use ctxscope_bridge::to_js;
use ctxscope_web::protocol::ReplaySettings;
use gloo::events::EventListener;
use gloo::utils::window;
use js_sys::Object;
use serde::Serialize;
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::spawn_local;
use web_sys::MessageEvent;

use crate::engine;
use crate::state::Action;

#[derive(Serialize)]
struct Material {
    #[serde(with = "serde_wasm_bindgen::preserve")]
    files: js_sys::Array,
    settings: ReplaySettings,
}

/// The lab may reach the network, so it gets the transcript only on this click. `replay` is the number of the results
/// that it is to measure.
pub fn open(settings: ReplaySettings, replay: usize) {
    let Ok(Some(lab)) = window().open_with_url("lab.html#from-viewer") else {
        return engine::show_error("The browser did not open the lab. Allow pop-ups for this page.");
    };
    let files = futures_util::FutureExt::shared(engine::files());
    // At once, since another run may be open by the time that the lab has loaded.
    spawn_local(futures_util::FutureExt::map(files.clone(), drop));

    let on_message = move |event: &web_sys::Event| {
        let message: &MessageEvent = event.unchecked_ref();
        let origin = window().origin();
        if !message.source().is_some_and(|source| Object::is(&source, &lab)) || message.origin() != origin {
            return;
        }
        if message.data() == "ready" {
            let (lab, files, settings) = (lab.clone(), files.clone(), settings.clone());
            spawn_local(async move {
                if let Some(files) = files.await {
                    let _ = lab.post_message(&to_js(&Material { files, settings }), &origin);
                }
            });
        } else if let Ok(recall) = serde_wasm_bindgen::from_value(message.data()) {
            engine::dispatch(Action::Measured { replay, recall });
        }
    };
    EventListener::new(&window(), "message", on_message).forget();
}
