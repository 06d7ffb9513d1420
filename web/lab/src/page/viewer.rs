//! The viewer that opened this page, if one did. It hands over its replay, and is told what is measured.

use ctxscope_bridge::{from_js, to_js};
use ctxscope_lab::protocol::Material;
use ctxscope_recall::Run;
use ctxscope_workers::Dropped;
use gloo::events::EventListener;
use gloo::utils::window;
use js_sys::{Array, Object};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{File, MessageEvent, Window};

#[derive(Deserialize)]
struct Handed {
    #[serde(with = "serde_wasm_bindgen::preserve")]
    files: Array,
    settings: Map<String, Value>,
}

fn opener() -> Option<Window> {
    let is_from_viewer = window().location().hash().is_ok_and(|hash| hash == "#from-viewer");
    let opener = window().opener().ok().filter(|opener| is_from_viewer && opener.is_object())?;
    Some(opener.unchecked_into())
}

fn post(message: &JsValue) {
    if let Some(viewer) = opener() {
        // A viewer that has been closed has no use for it.
        let _ = viewer.post_message(message, &window().origin());
    }
}

pub fn ask_for_material(on_handed: impl Fn(Material) + 'static) {
    let Some(viewer) = opener() else { return };
    let on_message = move |event: &web_sys::Event| {
        let message: &MessageEvent = event.unchecked_ref();
        let is_the_viewers = message.source().is_some_and(|source| Object::is(&source, &viewer));
        if is_the_viewers
            && message.origin() == window().origin()
            && let Ok(Handed { files, settings }) = from_js(message.data())
        {
            let files =
                files.iter().map(File::from).map(|file| Dropped { path: file.name(), file }).collect();
            on_handed(Material { files, settings: Some(settings) });
        }
    };
    EventListener::new(&window(), "message", on_message).forget();
    post(&"ready".into());
}

pub fn tell(run: &Run) {
    post(&to_js(&json!({"policies": run.by_policy(), "provenance": run.provenance()})));
}
