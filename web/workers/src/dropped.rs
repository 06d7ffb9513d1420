use serde::{Deserialize, Serialize};

/// A file that the user gave to a page. It is sent to a worker without being read.
#[derive(Clone, Serialize, Deserialize)]
pub struct Dropped {
    /// Starts with the name of the folder that was given, if one was.
    pub path: String,
    #[serde(with = "serde_wasm_bindgen::preserve")]
    pub file: web_sys::File,
}
