//! The cassettes of VCR and of httpmock, in YAML or in JSON.

use ctxscope_core::source::{Sources, json_text};
use ctxscope_core::{Error, ErrorCode, Result};
use serde::Deserialize;
use serde_json::Value;

use crate::builder::Builder;
use crate::json::{Fields, Parsed, Raw};
use crate::wire::{Mode, add_or_note};

/// YAML is parsed whole.
const MAX_BYTES: u64 = 256 << 20;
const LISTS: [&str; 2] = ["interactions", "http_interactions"];

/// `start` is the start of a file.
pub fn is_yaml(start: &str) -> bool {
    let is_top =
        |line: &str| line.split_once(':').is_some_and(|(key, _)| key == "when" || LISTS.contains(&key));
    start.trim_start_matches('\u{feff}').lines().any(is_top)
}

pub fn recognises(fields: &Fields) -> bool {
    LISTS.into_iter().filter_map(|key| fields.get(key)).any(|list| list.json().contains("\"uri\""))
}

pub fn record(builder: &mut Builder, json: &str) -> Parsed {
    let whole = Raw::unchecked(json);
    let fields = Fields::of(json);
    for interaction in LISTS.into_iter().find_map(|key| fields.get(key)).unwrap_or(whole).one_or_many()? {
        add_or_note(builder, interaction.json(), Mode::Traffic);
    }
    Ok(())
}

/// Ruby marks base64 with a tag of its own.
fn untagged(yaml: serde_norway::Value) -> Value {
    use serde_norway::Value as Yaml;
    match yaml {
        Yaml::Tagged(tagged) => untagged(tagged.value),
        Yaml::Sequence(items) => items.into_iter().map(untagged).collect(),
        Yaml::Mapping(fields) => {
            let key = |key: Yaml| key.as_str().unwrap_or_default().to_owned();
            fields.into_iter().map(|(name, value)| (key(name), untagged(value))).collect()
        }
        Yaml::String(text) => text.into(),
        Yaml::Number(number) => number.as_i64().map_or(number.as_f64().into(), Value::from),
        Yaml::Bool(truth) => truth.into(),
        Yaml::Null => Value::Null,
    }
}

pub fn read_yaml(sources: &dyn Sources, builder: &mut Builder) -> Result<()> {
    let file = builder.file();
    if sources.size(file) > MAX_BYTES {
        let message =
            format!("{} is over the limit of {} MiB for YAML.", sources.name(file), MAX_BYTES >> 20);
        return Err(Error::new(ErrorCode::TooLarge, message));
    }
    let mut bytes = vec![0; sources.size(file) as usize];
    sources.read(file, 0, &mut bytes)?;
    for (index, document) in
        serde_norway::Deserializer::from_str(json_text(&mut bytes).trim_start_matches('\u{feff}')).enumerate()
    {
        match serde_norway::Value::deserialize(document).map(untagged) {
            Ok(Value::Null) => {}
            Ok(value) => {
                record(builder, &value.to_string()).unwrap_or_else(|_| builder.note_unknown("other document"))
            }
            Err(error) => {
                let line = error.location().map_or(1, |location| location.line() as u64);
                if index == 0 {
                    return Err(Error::new(
                        ErrorCode::BadInput,
                        format!("{}, line {line}: the YAML is cut off or not valid.", sources.name(file)),
                    ));
                }
                builder.transcript.files[file].skipped.push((line, "the YAML is cut off or not valid"));
                break;
            }
        }
    }
    Ok(())
}
