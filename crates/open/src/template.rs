//! Renders a chat template as Hugging Face's `apply_chat_template` does.

use std::collections::BTreeMap;

use ctxscope_tokenize::python_json::{self as json, Dumps};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Kwargs, Serde, ValueKind};
use minijinja::{Environment, Error, ErrorKind, Value as Jinja};
use regex_lite::Regex;
use serde_json::Value;

/// Far more instructions than any real template needs, so that a faulty one stops.
const FUEL: u64 = 500_000_000;

pub struct ChatTemplate {
    environment: Environment<'static>,
}

impl ChatTemplate {
    pub fn new(config: &Value, file: Option<&str>, now: &str) -> Option<Self> {
        // The configuration holds one template, or several by name.
        let listed = config["chat_template"].as_array().into_iter().flatten();
        let named = listed.filter_map(|entry| Some((entry["name"].as_str()?, entry["template"].as_str()?)));
        let default = file.or(config["chat_template"].as_str()).map(|source| ("default", source));
        let sources: BTreeMap<String, String> = named
            .chain(default)
            .map(|(name, source)| (name.into(), without_generation_tags(source)))
            .collect();
        sources.get("default")?;

        let mut environment = Environment::new();
        environment.set_syntax(
            SyntaxConfig::builder()
                .trim_blocks(true)
                .lstrip_blocks(true)
                .build()
                .expect("the syntax is valid"),
        );
        environment.set_loader(move |name: &str| Ok(sources.get(name).cloned()));
        environment.set_fuel(Some(FUEL));
        environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.set_formatter(|out, _, value| Ok(out.write_str(&python_str(value))?));
        environment.add_filter("string", |value: &Jinja| python_str(value));
        environment.add_filter("tojson", to_json);
        environment.add_function("raise_exception", |message: String| Err::<Jinja, _>(invalid(message)));
        let now = now.parse::<jiff::civil::DateTime>().unwrap_or_default();
        environment.add_function("strftime_now", move |format: &str| {
            jiff::fmt::strtime::format(format, now).map_err(invalid)
        });
        for (name, token) in
            config.as_object().into_iter().flatten().filter(|(name, _)| name.ends_with("_token"))
        {
            if let Some(text) = token.as_str().or(token["content"].as_str()) {
                environment.add_global(name.clone(), text);
            }
        }
        Some(Self { environment })
    }

    pub fn render(&self, messages: &[Value], tools: &[Value]) -> Result<String, Error> {
        let tools = Some(tools).filter(|tools| !tools.is_empty());
        let for_tools = tools.and_then(|_| self.environment.get_template("tool_use").ok());
        let template = for_tools.map_or_else(|| self.environment.get_template("default"), Ok)?;
        template.render(minijinja::context! {
            messages => Jinja::from(Serde(messages)),
            tools => Jinja::from(Serde(tools)),
            documents => (),
            add_generation_prompt => true,
        })
    }
}

fn invalid(message: impl ToString) -> Error {
    Error::new(ErrorKind::InvalidOperation, message.to_string())
}

/// The tags only mark what to train on. A block that always runs treats whitespace as they do.
fn without_generation_tags(source: &str) -> String {
    let tag = Regex::new(r"(\{%[-+]?\s*)(end)?generation(\s*[-+]?%\})").expect("the pattern is valid");
    let replace = |found: &regex_lite::Captures| {
        format!("{}{}{}", &found[1], if found.get(2).is_some() { "endif" } else { "if true" }, &found[3])
    };
    tag.replace_all(source, replace).into_owned()
}

fn to_json(value: &Jinja, ensure_ascii: Option<bool>, options: Kwargs) -> Result<String, Error> {
    let indent = options.get::<Option<Jinja>>("indent")?.map(|indent| match indent.as_usize() {
        Some(spaces) => " ".repeat(spaces.min(64)),
        None => indent.to_string(),
    });
    let separators = options.get::<Option<Vec<String>>>("separators")?.unwrap_or_default();
    let dumps = Dumps {
        item_separator: separators.first().map_or(if indent.is_some() { "," } else { ", " }, String::as_str),
        key_separator: separators.get(1).map_or(": ", String::as_str),
        indent: indent.as_deref(),
        sort_keys: options.get::<Option<bool>>("sort_keys")?.unwrap_or(false),
        ensure_ascii: options.get::<Option<bool>>("ensure_ascii")?.or(ensure_ascii).unwrap_or(false),
    };
    Ok(dumps.to_string(&serde_json::to_value(value).map_err(invalid)?))
}

/// Python's `str`, which is how Jinja prints a value.
fn python_str(value: &Jinja) -> String {
    let items = || value.try_iter().into_iter().flatten();
    match value.kind() {
        ValueKind::None => "None".into(),
        ValueKind::Bool => if value.is_true() { "True" } else { "False" }.into(),
        ValueKind::Number if !value.is_integer() => {
            json::float(f64::try_from(value.clone()).unwrap_or_default())
        }
        ValueKind::Seq => {
            format!("[{}]", items().map(|item| python_repr(&item)).collect::<Vec<_>>().join(", "))
        }
        ValueKind::Map => {
            let entry = |key: Jinja| {
                format!("{}: {}", python_repr(&key), python_repr(&value.get_item(&key).unwrap_or_default()))
            };
            format!("{{{}}}", items().map(entry).collect::<Vec<_>>().join(", "))
        }
        _ => value.to_string(),
    }
}

fn python_repr(value: &Jinja) -> String {
    let Some(text) = value.as_str() else { return python_str(value) };
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    let escape = |c: char| match c {
        '\n' | '\r' | '\t' | '\\' => c.escape_default().to_string(),
        _ if c == quote => format!("\\{c}"),
        _ if c.is_control() || c == '\u{a0}' => format!("\\x{:02x}", c as u32),
        _ => c.to_string(),
    };
    format!("{quote}{}{quote}", text.chars().map(escape).collect::<String>())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn render(source: &str) -> Result<String, Error> {
        let config = json!({"bos_token": {"content": "<s>"}, "eos_token": "</s>", "pad_token": null});
        let message =
            json!({"role": "user", "content": " hi ", "data": {"z": "<é>'", "a": [1.0, 1e-6, null, true]}});
        ChatTemplate::new(&config, Some(source), "2027-01-02T03:04:05").unwrap().render(&[message], &[])
    }

    #[test]
    fn templates_print_what_python_would() {
        for (source, expected) in [
            ("{{ messages[0].data | tojson }}", r#"{"z": "<é>'", "a": [1.0, 1e-06, null, true]}"#),
            (
                "{{ messages[0].data | tojson(sort_keys=true, ensure_ascii=true, separators=(',', ':')) }}",
                r#"{"a":[1.0,1e-06,null,true],"z":"<\u00e9>'"}"#,
            ),
            ("{{ {'a': [1], 'b': []} | tojson(indent=2) }}", "{\n  \"a\": [\n    1\n  ],\n  \"b\": []\n}"),
            ("{{ messages[0].data }}", r#"{'z': "<é>'", 'a': [1.0, 1e-06, None, True]}"#),
            (
                "{{ bos_token }}{{ messages[0].content.strip().upper() }}{{ eos_token }}{{ pad_token }}",
                "<s>HI</s>",
            ),
            ("  {% generation %}\na\n  {%- endgeneration %}\nb", "ab"),
            ("{% for n in [1, 2, 3] %}{% if n == 2 %}{% break %}{% endif %}{{ n }}{% endfor %}", "1"),
            ("{{ strftime_now('%d %b %Y') }} {{ tools is none }}", "02 Jan 2027 True"),
        ] {
            assert_eq!(render(source).unwrap(), expected, "{source}");
        }
    }

    #[test]
    fn a_template_can_refuse() {
        assert!(
            render("{{ raise_exception('Roles must alternate') }}")
                .unwrap_err()
                .to_string()
                .contains("Roles must alternate")
        );
    }
}
