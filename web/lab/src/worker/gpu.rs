//! The GPU that the browser offers. web-sys has WebGPU only behind a compiler flag.

use ctxscope_bridge::{from_js, to_js};
use ctxscope_core::{Error, ErrorCode, Result};
use ctxscope_lab::protocol::{Device, Gpu};
use js_sys::Promise;
use serde::Deserialize;
use serde_json::json;
use wasm_bindgen::prelude::*;

use crate::browser::settled;

const SOFTWARE_NAMES: [&str; 3] = ["swiftshader", "llvmpipe", "basic render"];

#[wasm_bindgen]
extern "C" {
    /// It throws where there is no `navigator.gpu`.
    #[wasm_bindgen(catch, js_namespace = ["navigator", "gpu"], js_name = requestAdapter)]
    fn request_adapter(options: JsValue) -> std::result::Result<Promise, JsValue>;
}

#[derive(Deserialize)]
struct Adapter {
    info: Info,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Info {
    vendor: String,
    architecture: String,
    description: String,
    is_fallback_adapter: Option<bool>,
}

pub async fn find() -> Option<Gpu> {
    let request = request_adapter(to_js(&json!({"powerPreference": "high-performance"}))).ok()?;
    let Adapter { info } = from_js(settled(request).await.ok()?).ok()?;
    let make = format!("{} {}", info.vendor, info.architecture);
    let name =
        [&info.description, make.trim()].into_iter().find(|name| !name.is_empty()).unwrap_or("unnamed");
    let is_named_software = SOFTWARE_NAMES.iter().any(|word| name.to_lowercase().contains(word));
    Some(Gpu { name: name.into(), is_software: is_named_software || info.is_fallback_adapter == Some(true) })
}

/// The name of the GPU to run on; None for the CPU.
pub async fn chosen(device: Device) -> Result<Option<String>> {
    match device {
        Device::Cpu => Ok(None),
        Device::Automatic => Ok(find().await.filter(|gpu| !gpu.is_software).map(|gpu| gpu.name)),
        Device::Gpu => match find().await {
            Some(gpu) => Ok(Some(gpu.name)),
            None => Err(Error::new(ErrorCode::Model, "This browser offers no WebGPU adapter.")),
        },
    }
}
