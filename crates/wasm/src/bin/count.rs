//! The module that only counts, at under half the size of the engine.

fn main() {
    ctxscope_wasm::text::ask_for_vocabularies();
}
