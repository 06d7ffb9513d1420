//! Masks every string of a JSON value, for a recording.

use rustc_hash::FxHashSet;
use serde_json::Value;

use crate::hash::hash;
use crate::mask::text::{MASK, mask};

/// All that is under these is a credential, such as an MCP server's.
const SECRET_KEYS: [&str; 3] = ["authorization", "authorization_token", "headers"];
/// A longer string is no secret by its field's name alone.
const MAX_SECRET_BYTES: usize = 2_000;
const MOST_REMEMBERED: usize = 200_000;

/// Each request repeats the one before it, so the strings that were found clean are remembered.
#[derive(Default)]
pub struct JsonMasker {
    clean: FxHashSet<u64>,
}

impl JsonMasker {
    pub fn mask(&mut self, value: &mut Value) {
        if self.clean.len() > MOST_REMEMBERED {
            self.clean.clear();
        }
        self.visit("", value, false);
    }

    fn visit(&mut self, key: &str, value: &mut Value, is_secret: bool) {
        match value {
            Value::String(text) if is_secret => *text = MASK.into(),
            Value::String(text) => self.mask_string(key, text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.visit(key, item, is_secret)),
            // A schema may describe a field of such a name.
            Value::Object(fields) => {
                let is_schema = key == "properties";
                for (name, field) in fields {
                    let names_secret =
                        !is_schema && SECRET_KEYS.iter().any(|secret| name.eq_ignore_ascii_case(secret));
                    self.visit(name, field, is_secret || names_secret);
                }
            }
            _ => {}
        }
    }

    fn mask_string(&mut self, key: &str, text: &mut String) {
        let seen = hash((key, &*text));
        let is_encoded = || {
            text.len() > MAX_SECRET_BYTES
                && !text.contains(|c: char| c.is_ascii_whitespace() || ".\"".contains(c))
        };
        if self.clean.contains(&seen) || is_encoded() {
            return;
        }
        let masked = mask(text);
        let is_named_secret = || {
            let field = format!("\"{key}\": \"{text}\"");
            text.len() <= MAX_SECRET_BYTES && mask(&field) == format!("\"{key}\": \"{MASK}\"")
        };
        if masked != *text {
            *text = masked;
        } else if is_named_secret() {
            *text = MASK.into();
        } else {
            self.clean.insert(seen);
        }
    }
}
