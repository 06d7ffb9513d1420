//! How each family of models frames a prompt. The numbers are in `data/families.json`.

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use ctxscope_core::{Api, Basis, MeasuredError, Settings, catalog};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::media::{ImageRule, PdfRule};
use crate::render::Style;
use crate::text::Encoding;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Family {
    pub name: String,
    pub encoding: Encoding,
    pub(crate) style: Style,
    pub(crate) thinking: Retention,
    pub(crate) image: ImageRule,
    pub(crate) pdf: PdfRule,
    /// Of English, for wording that a log leaves out.
    pub(crate) bytes_per_token: f64,
    pub(crate) sealed: Sealed,
    pub(crate) error: Option<MeasuredError>,
    pub(crate) frame: Frame,
    /// By the start of a built-in tool's type.
    #[serde(default)]
    pub(crate) provider_tools: BTreeMap<String, i32>,
}

/// How long a model's thinking stays in its prompt.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Retention {
    Never,
    /// Until the user speaks again.
    Turn,
    Always,
}

/// How the size of encrypted reasoning relates to its tokens.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Sealed {
    pub overhead_bytes: u32,
    pub bytes_per_token: f64,
}

/// Tokens that the provider adds around content.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Frame {
    /// Once, such as the opening of the reply.
    pub request: i32,
    pub message: i32,
    /// In place of `message` after a message of the same side, where the provider merges the two.
    pub merged_message: Option<i32>,
    pub system_message: i32,
    /// Beside the tokens of a message's `name`.
    pub name: i32,
    /// Tools and schemas are appended to the system message, and one is made if there is none.
    pub joins_system: bool,
    /// Once, if there is any tool; and the changes to that for each way of calling them.
    pub tools: i32,
    pub forced_tools: i32,
    pub named_tool: i32,
    pub serial_tools: i32,
    pub deferred_tools: i32,
    pub tool: i32,
    pub loaded_tool: i32,
    pub schema: i32,
    pub thinking_budget: i32,
    pub task_budget: i32,
    pub pro_mode: i32,
    pub thinking: i32,
    pub call: i32,
    pub argument: i32,
    /// In place of `call` for the second call of a reply, which brings a wrapper, and for those after it.
    pub second_call: Option<i32>,
    pub later_call: Option<i32>,
    pub result: i32,
    pub failed_result: i32,
}

/// APIs on which a model is billed differently, and the field of a family that overrides it there.
const VARIANTS: [(Api, &str); 2] = [(Api::Responses, "responses"), (Api::Vertex, "vertex")];

/// A family starts from the one that it is `like`.
#[derive(Deserialize)]
struct Entry {
    name: String,
    models: Vec<String>,
    like: Option<String>,
    #[serde(flatten)]
    fields: Map<String, Value>,
    /// On each of the [`VARIANTS`], then on any other API.
    #[serde(skip)]
    resolved: [OnceLock<Family>; VARIANTS.len() + 1],
}

static TABLE: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../data/families.json")).expect("the table is valid")
});

impl Entry {
    fn of(model: &str) -> Option<&'static Self> {
        TABLE.iter().find(|entry| entry.models.iter().any(|listed| listed == model))
    }

    fn inherited(&self) -> Value {
        let like =
            self.like.as_ref().map(|like| TABLE.iter().find(|entry| entry.name == *like).expect("it exists"));
        let mut fields = like.map(Self::inherited).unwrap_or_default();
        overlay(&mut fields, self.fields.clone().into());
        fields
    }

    fn family(&self, api: Api) -> &Family {
        let variant = VARIANTS.iter().position(|&(own, _)| own == api);
        self.resolved[variant.unwrap_or(VARIANTS.len())].get_or_init(|| {
            let mut fields = self.inherited();
            fields["name"] = self.name.as_str().into();
            for (own, key) in VARIANTS {
                let overrides = fields.as_object_mut().and_then(|fields| fields.remove(key));
                if let Some(overrides) = overrides.filter(|_| own == api) {
                    overlay(&mut fields, overrides);
                }
            }
            Family::deserialize(&fields).expect("the family is valid")
        })
    }
}

fn overlay(base: &mut Value, changes: Value) {
    match (base, changes) {
        // A rule is replaced whole: its fields depend on which rule it is.
        (Value::Object(base), Value::Object(changes)) if !changes.contains_key("rule") => {
            for (key, change) in changes {
                overlay(base.entry(key).or_insert(Value::Null), change);
            }
        }
        (base, changes) => *base = changes,
    }
}

impl Family {
    /// The family whose name is the longest start of the model's, and whether the model itself is known.
    pub fn nearest(model: Option<&str>, api: Api) -> (&'static Self, bool) {
        let name = catalog::base_name(model.unwrap_or_default().trim_start_matches("ft:"));
        let found = catalog::starts(&name).find_map(Entry::of);
        let known =
            Entry::of(&name).is_some() || (found.is_some() && model.and_then(catalog::find).is_some());
        // A body does not say where it is sent, but a model's full name can.
        let is_on_vertex =
            model.is_some_and(|model| model.contains("vertex") || model.contains("publishers/"));
        let api = if is_on_vertex && api == Api::GenerateContent { Api::Vertex } else { api };
        let usual = api.usual_model().unwrap_or("gpt-4o");
        (found.or_else(|| Entry::of(usual)).expect("each API has a usual family").family(api), known)
    }

    /// Whether thinking from before the latest turn stays in a request's prompt.
    pub(crate) fn keeps_thinking(&self, settings: &Settings) -> bool {
        settings.keeps_thinking.unwrap_or(self.thinking == Retention::Always)
    }

    /// The basis of a count of plain text. It is exact where the provider publishes the model's vocabulary, and a
    /// family without a measured error is one for which even that is an assumption.
    pub fn text_basis(&self, model_is_known: bool) -> Basis {
        let is_published =
            matches!(self.encoding, Encoding::O200k | Encoding::Cl100k) && self.error.is_some();
        if is_published && model_is_known { Basis::Exact } else { Basis::Estimated }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nearest(model: &str) -> (&'static str, bool) {
        let (family, known) = Family::nearest(Some(model), Api::ChatCompletions);
        (&family.name, known)
    }

    #[test]
    fn every_listed_model_resolves_to_its_own_family() {
        for (entry, api) in TABLE.iter().flat_map(|entry| [(entry, Api::Messages), (entry, Api::Responses)]) {
            for model in &entry.models {
                assert_eq!(Family::nearest(Some(model), api).0.name, entry.name);
            }
        }
    }

    #[test]
    fn models_match_on_version_boundaries() {
        assert_eq!(nearest("claude-opus-4-20250514"), ("Claude 4", true));
        assert_eq!(nearest("claude-opus-4-7"), ("Claude Opus 4.7", true));
        assert_eq!(nearest("gpt-4-0613"), ("GPT-4", true));
        assert_eq!(nearest("gpt-4.1-2025-04-14"), ("GPT-4o", true));
    }

    #[test]
    fn an_unknown_model_gets_the_nearest_family_and_is_marked() {
        assert_eq!(nearest("claude-opus-9"), ("Claude 4.8", false));
        assert_eq!(nearest("llama-3.3-70b"), ("GPT-4o", false));
    }
}
