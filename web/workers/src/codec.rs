//! How messages cross between threads.

use gloo::worker::{Codec, Registrable, Worker};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_wasm_bindgen::Serializer;
use wasm_bindgen::JsValue;

/// Messages are JavaScript values, so a field marked `serde_wasm_bindgen::preserve` can carry a `File`.
pub struct JsValues;

impl Codec for JsValues {
    fn encode<I: Serialize>(message: I) -> JsValue {
        // A hash, or a wild figure in a log, is too large for a JavaScript number.
        let serializer = Serializer::new().serialize_large_number_types_as_bigints(true);
        message.serialize(&serializer).expect("a message has only what JavaScript can hold")
    }

    fn decode<O: for<'de> Deserialize<'de>>(message: JsValue) -> O {
        serde_wasm_bindgen::from_value(message).expect("both threads are of one build")
    }
}

/// Makes this thread a `W`. A panic in it reaches the `on_failure` of whoever started it.
pub fn register<W>()
where
    W: Worker<Input: Serialize + DeserializeOwned, Output: Serialize + DeserializeOwned> + 'static,
{
    std::panic::set_hook(Box::new(|panic| wasm_bindgen::throw_str(&panic.to_string())));
    W::registrar().encoding::<JsValues>().register();
}
