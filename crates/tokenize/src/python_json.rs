//! JSON as Python's `json.dumps` writes it, which is how servers and chat templates print it.

use std::borrow::Cow;
use std::fmt::Write;

use serde_json::Value;

/// Strings to count, each on its own.
pub type Texts<'a> = Vec<Cow<'a, str>>;

#[derive(Clone, Copy)]
pub struct Dumps<'a> {
    pub item_separator: &'a str,
    pub key_separator: &'a str,
    pub indent: Option<&'a str>,
    pub sort_keys: bool,
    pub ensure_ascii: bool,
}

pub const DEFAULT: Dumps =
    Dumps { item_separator: ", ", key_separator: ": ", indent: None, sort_keys: false, ensure_ascii: false };

/// JSON that is invalid or nested too deeply is taken as the text that it is.
pub fn parsed(text: String) -> Value {
    serde_json::from_str(&text).unwrap_or(Value::String(text))
}

pub fn python(value: &Value) -> String {
    DEFAULT.to_string(value)
}

/// Python's `repr`: `1.0`, `1e-06`, `1e+16`.
pub fn float(number: f64) -> String {
    let text = format!("{number:?}");
    match text.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
        None => text,
    }
}

impl Dumps<'_> {
    pub fn to_string(self, value: &Value) -> String {
        let mut out = String::new();
        self.write(&mut out, value, 0);
        out
    }

    fn write(self, out: &mut String, value: &Value, depth: usize) {
        match value {
            Value::String(text) => self.string(out, text),
            Value::Number(number) if number.is_f64() => {
                out.push_str(&float(number.as_f64().unwrap_or_default()))
            }
            Value::Array(items) => {
                self.list(out, ['[', ']'], items.iter().map(|item| (None, item)).collect(), depth)
            }
            Value::Object(fields) => {
                let mut fields: Vec<_> = fields.iter().map(|(key, field)| (Some(key), field)).collect();
                if self.sort_keys {
                    fields.sort_by_key(|&(key, _)| key);
                }
                self.list(out, ['{', '}'], fields, depth);
            }
            other => out.push_str(&other.to_string()),
        }
    }

    fn list(
        self,
        out: &mut String,
        brackets: [char; 2],
        items: Vec<(Option<&String>, &Value)>,
        depth: usize,
    ) {
        let new_line = |depth| self.indent.map(|indent| format!("\n{}", indent.repeat(depth)));
        out.push(brackets[0]);
        for (index, (key, item)) in items.iter().enumerate() {
            out.extend((index > 0).then_some(self.item_separator));
            out.extend(new_line(depth + 1));
            if let Some(key) = key {
                self.string(out, key);
                out.push_str(self.key_separator);
            }
            self.write(out, item, depth + 1);
        }
        out.extend(new_line(depth).filter(|_| !items.is_empty()));
        out.push(brackets[1]);
    }

    fn string(self, out: &mut String, text: &str) {
        let quoted = serde_json::to_string(text).expect("a string always serialises");
        if !self.ensure_ascii {
            return out.push_str(&quoted);
        }
        for unit in quoted.encode_utf16() {
            match u8::try_from(unit) {
                Ok(byte @ ..0x7F) => out.push(char::from(byte)),
                _ => write!(out, "\\u{unit:04x}").expect("a string takes any text"),
            }
        }
    }
}
