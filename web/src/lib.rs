//! The viewer. It lays out figures that the engine, in a worker, computes.

mod address;
mod app;
mod breaks;
mod call;
mod chart;
mod comparison;
mod engine;
mod findings;
mod folder;
mod header;
mod headline;
mod reader;
mod replay;
mod search;
mod state;
mod tables;
mod welcome;

use wasm_bindgen::prelude::wasm_bindgen;

#[wasm_bindgen]
pub fn render() {
    yew::Renderer::<app::App>::new().render();
}
