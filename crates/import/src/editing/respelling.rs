//! JSON as JavaScript would write it again after reading it.
//!
//! A saved state holds hashes of tool calls' arguments as they are spelled. With one spelling, it fits a request
//! however that was indented, and whether the package or the CLI saved it.

use std::io;

use ctxscope_core::source::json_text;
use ctxscope_core::{Error, ErrorCode, Result};
use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{Formatter, Serializer};

/// JavaScript has one kind of number.
struct Doubles;

impl Formatter for Doubles {
    fn write_f64<W: ?Sized + io::Write>(&mut self, writer: &mut W, number: f64) -> io::Result<()> {
        writer.write_all(ryu_js::Buffer::new().format(number).as_bytes())
    }

    fn write_u64<W: ?Sized + io::Write>(&mut self, writer: &mut W, number: u64) -> io::Result<()> {
        self.write_f64(writer, number as f64)
    }

    fn write_i64<W: ?Sized + io::Write>(&mut self, writer: &mut W, number: i64) -> io::Result<()> {
        self.write_f64(writer, number as f64)
    }
}

/// `json` is valid.
pub fn respelled(json: &str) -> Result<Vec<u8>> {
    let too_deep = |_| {
        Error::new(
            ErrorCode::TooLarge,
            "The request is nested more than 128 deep, or has a number that is too large.",
        )
    };
    let mut value: Value =
        serde_json::from_str(json_text(&mut json.as_bytes().to_vec())).map_err(too_deep)?;
    put_indices_first(&mut value);
    let mut bytes = Vec::with_capacity(json.len());
    value.serialize(&mut Serializer::with_formatter(&mut bytes, Doubles)).expect("it is written to memory");
    Ok(bytes)
}

/// An object lists the keys that could index an array first, in rising order.
fn put_indices_first(value: &mut Value) {
    let index =
        |key: &str| key.parse::<u32>().ok().filter(|&index| index < u32::MAX && index.to_string() == key);
    match value {
        Value::Array(items) => items.iter_mut().for_each(put_indices_first),
        Value::Object(fields) => {
            fields.values_mut().for_each(put_indices_first);
            if fields.keys().any(|key| index(key).is_some()) {
                let mut entries: Vec<(String, Value)> = std::mem::take(fields).into_iter().collect();
                entries.sort_by_key(|(key, _)| index(key).unwrap_or(u32::MAX));
                fields.extend(entries);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_spelled_as_node_spells_it() {
        let given = r#"{ "b": [1.0, 1e21, 0.10, 12345678901234567890], "10": "\u00e9\/\u0001", "2": {"01": 0, "1": 1} }"#;
        let by_node = r#"{"2":{"1":1,"01":0},"10":"é/\u0001","b":[1,1e+21,0.1,12345678901234567000]}"#;
        assert_eq!(String::from_utf8(respelled(given).unwrap()).unwrap(), by_node);
    }
}
