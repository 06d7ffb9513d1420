use wasm_bindgen::JsCast;
use web_sys::{DedicatedWorkerGlobalScope, Url};

/// The full address of a file that lies beside the pages, from a page or from a worker.
pub fn site_url(path: &str) -> String {
    let base = match js_sys::global().dyn_into::<DedicatedWorkerGlobalScope>() {
        // A worker's own address is a blob's, so `spawn` names it after the site.
        Ok(worker) => worker.name(),
        Err(_) => gloo::utils::window().location().href().expect("a page can read its own address"),
    };
    Url::new_with_base(path, &base).expect("the site has an address").href()
}
