//! The recall lab's page. Its worker runs the models; the figures are `ctxscope-recall`'s.

mod app;
mod chart;
mod engine;
mod results;
mod runs;
mod setup;
mod state;
mod trials;

use wasm_bindgen::prelude::wasm_bindgen;

#[wasm_bindgen]
pub fn render() {
    yew::Renderer::<app::App>::new().render();
}
