//! OpenAI's models read tools as TypeScript declarations, and a response schema as pruned JSON.

use serde_json::Value;

use crate::python_json::Texts;
use crate::render::schema::{Document, Schema};

const CONSTRAINTS: [&str; 7] =
    ["minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength", "pattern"];
/// Enforced while sampling, so left out of the prompt.
const UNPROMPTED: [&str; 5] = ["additionalProperties", "required", "$schema", "default", "format"];

pub fn tool(function: &Value, annotated: bool) -> String {
    let document = Document::new(&function["parameters"]);
    let (schema, writer) = (document.root(), Writer { annotated });
    let description = writer.comment(function["description"].as_str().unwrap_or_default());
    let heading = match annotated {
        true => writer.comment(schema.text("title")) + &writer.comment(schema.text("description")),
        false => String::new(),
    };
    let parameters = writer.object(&schema).map(|object| format!("_: {heading}{object}")).unwrap_or_default();
    format!(
        "{description}type {} = ({parameters}) => any;\n\n",
        function["name"].as_str().unwrap_or_default()
    )
}

struct Writer {
    annotated: bool,
}

impl Writer {
    fn comment(&self, text: &str) -> String {
        match text.trim() {
            "" => String::new(),
            text if self.annotated => text.lines().map(|line| format!("// {line}\n")).collect(),
            text => format!("// {text}\n"),
        }
    }

    /// On one line, unless a field has a comment.
    fn object(&self, schema: &Schema) -> Option<String> {
        let fields: Vec<[String; 3]> = schema
            .properties()
            .iter()
            .map(|(name, required, field)| {
                let (title, description) =
                    (self.comment(field.own_text("title")), self.comment(field.own_text("description")));
                let gap = if title.is_empty() || description.is_empty() { "" } else { "//\n" };
                let declaration =
                    format!("{name}{}: {}", if *required { "" } else { "?" }, self.type_of(field));
                [title + gap + &description, declaration, self.remark(field)]
            })
            .collect();
        let last = fields.len().checked_sub(1)?;
        if fields.iter().all(|[above, declaration, after]| {
            above.is_empty() && after.is_empty() && !declaration.contains("//")
        }) {
            return Some(format!(
                "{{ {} }}",
                fields.iter().map(|[_, declaration, _]| &**declaration).collect::<Vec<_>>().join(", ")
            ));
        }
        let indent = if schema.depth > 0 { "  " } else { "" };
        let line = |(index, [above, declaration, after]): (usize, &[String; 3])| {
            format!(
                "{above}{indent}{declaration}{}{after}\n",
                if index < last || self.annotated { "," } else { "" }
            )
        };
        Some(format!("{{\n{}}}", fields.iter().enumerate().map(line).collect::<String>()))
    }

    fn remark(&self, field: &Schema) -> String {
        let keys = ["default"].iter().chain(CONSTRAINTS.iter().filter(|_| self.annotated));
        let notes: Vec<String> = keys.filter_map(|key| Some(format!("{key}: {}", field.get(key)?))).collect();
        if notes.is_empty() { String::new() } else { format!(" // {}", notes.join(", ")) }
    }

    fn type_of(&self, schema: &Schema) -> String {
        let named = |name: String| match name.as_str() {
            "integer" => "number".into(),
            "object" => self.object(schema).unwrap_or(name),
            "array" => match schema.items().map_or("any".into(), |items| self.type_of(&items)) {
                element if element.contains(' ') => format!("Array<{element}>"),
                element => element + "[]",
            },
            _ => name,
        };
        let mut union: Vec<String> =
            schema.list("enum").iter().chain(schema.get("const")).map(Value::to_string).collect();
        union.extend(schema.alternatives().iter().map(|choice| self.type_of(choice)));
        if union.is_empty() {
            union.extend(schema.types().into_iter().map(named));
        }
        if union.is_empty() { "any".into() } else { union.join(" | ") }
    }
}

pub fn response_schema(format: &Value) -> Texts<'_> {
    let description = Writer { annotated: true }.comment(format["description"].as_str().unwrap_or_default());
    vec![
        format["name"].as_str().unwrap_or_default().into(),
        description.into(),
        pruned(&format["schema"], false).to_string().into(),
    ]
}

/// `is_names` is for an object whose keys are the user's own and not keywords.
fn pruned(schema: &Value, is_names: bool) -> Value {
    let is_kept = |key: &str| is_names || !(UNPROMPTED.contains(&key) || CONSTRAINTS.contains(&key));
    match schema {
        Value::Array(items) => items.iter().map(|item| pruned(item, false)).collect(),
        Value::Object(fields) => (fields.iter().filter(|(key, _)| is_kept(key)))
            .map(|(key, field)| {
                (
                    key.clone(),
                    pruned(field, !is_names && matches!(&**key, "properties" | "$defs" | "definitions")),
                )
            })
            .collect(),
        other => other.clone(),
    }
}
