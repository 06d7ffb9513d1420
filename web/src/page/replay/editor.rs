//! The chosen policy's stages, to edit and to copy as code.

use ctxscope_budget::replay::PolicyReplay;
use ctxscope_budget::{Action, Policy, Stage};
use ctxscope_ui::controls::Menu;
use ctxscope_ui::figures::percent;
use ctxscope_web::protocol::ReplaySettings;
use gloo::utils::window;
use serde_json::{Value, json};
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::HtmlInputElement;
use yew::prelude::*;

use super::toolbar::list;
use crate::engine;

#[derive(PartialEq, Properties)]
pub struct Props {
    pub row: PolicyReplay,
    pub settings: ReplaySettings,
    pub onedit: Callback<Policy>,
}

#[component]
pub fn Editor(Props { row, settings, onedit }: &Props) -> Html {
    let copied = use_state(|| None::<String>);
    let Some(policy) = &row.policy else {
        return html! { <section class="card editor"><h2>{ &row.name }</h2><p class="muted">{ "The run with the agent's own compactions, priced by the same simulation as the policies." }</p></section> };
    };
    let edit = {
        let (policy, onedit) = (policy.clone(), onedit.clone());
        move |change: &dyn Fn(&mut Policy)| {
            let mut policy = policy.clone();
            change(&mut policy);
            onedit.emit(policy);
        }
    };
    let refill = {
        let edit = edit.clone();
        move |event: Event| {
            edit(&|policy| {
                policy.refill =
                    Some(event.target_unchecked_into::<HtmlInputElement>().value_as_number() / 100.0)
            })
        }
    };
    let stage = |(index, stage): (usize, &Stage)| {
        let edit = edit.clone();
        let onchange = Callback::from(move |new: Option<Stage>| {
            edit(&|policy| _ = policy.stages.splice(index..=index, new.clone()))
        });
        stage_editor(stage, &onchange)
    };
    let stages: Html = policy.stages.iter().enumerate().map(stage).collect();
    let actions =
        std::iter::once("Add a stage…".to_owned()).chain(Action::ALL.map(|action| plain(&json!(action))));
    let add = move |index: usize| {
        edit(&|policy| {
            policy.stages.push(Stage { action: Action::ALL[index.max(1) - 1], ..Stage::default() })
        })
    };
    let code = code(policy, settings, row.summarizer.calls > 0);
    let is_copied = copied.as_ref() == Some(&code);
    let copy = {
        let code = code.clone();
        move |_| {
            copy_to_clipboard(&code);
            copied.set(Some(code.clone()));
        }
    };
    html! {
        <section class="card editor" aria-label="The chosen policy's settings">
            <div class="bar-row">
                <h2 class="spacer">{ &row.name }{ preset_of(policy).is_none().then_some(html! { <span class="muted">{ " · custom" }</span> }) }</h2>
                <button class="primary" onclick={copy}>{ if is_copied { "Copied" } else { "Copy as code" } }</button>
            </div>
            <p class="muted">{ policy.description.clone() }</p>
            { for row.notices.iter().map(|notice| html! { <p class="finding">{ notice }</p> }) }
            <label>
                { format!("A batch leaves the room {} full", percent(policy.refill())) }
                <input type="range" step="5" value={(policy.refill() * 100.0).to_string()} onchange={refill} />
            </label>
            <ol>{ stages }</ol>
            <Menu class="add" label="Add a stage" options={actions.collect::<Vec<_>>()} selected=0 onchoose={add} />
            <details><summary>{ "Code" }</summary><pre>{ code }</pre></details>
        </section>
    }
}

fn copy_to_clipboard(text: &str) {
    let clipboard = window().navigator().clipboard();
    // A page that is not served securely has none.
    let writing = (!clipboard.is_undefined()).then(|| JsFuture::from(clipboard.write_text(text)));
    spawn_local(async move {
        let is_copied = match writing {
            Some(writing) => writing.await.is_ok(),
            None => false,
        };
        if !is_copied {
            engine::show_error("The browser refused to copy. Open Code below, and copy it from there.");
        }
    });
}

fn stage_editor(stage: &Stage, onchange: &Callback<Option<Stage>>) -> Html {
    let fields = json!(stage);
    let field = |name: &'static str| {
        let (fields, onchange, value) = (fields.clone(), onchange.clone(), plain(&fields[name]));
        let onchange = move |event: Event| {
            let input: HtmlInputElement = event.target_unchecked_into();
            let text = input.value();
            // A setting is typed as JSON, as bare text, or as a list with commas.
            let readings =
                [serde_json::from_str(&text).ok(), Some(json!(text)), Some(json!(list(&text, ',')))];
            let with = |value: Value| {
                let mut fields = fields.clone();
                fields[name] = if text.trim().is_empty() { Value::Null } else { value };
                Policy::parse(&fields).map(|policy| policy.stages.into_iter().next())
            };
            let tried: Vec<_> = readings.into_iter().flatten().map(with).collect();
            let result = tried.iter().find(|result| result.is_ok()).unwrap_or(&tried[0]);
            input.set_custom_validity(result.as_ref().err().map_or("", |error| &error.message));
            input.report_validity();
            result.iter().for_each(|stage| onchange.emit(stage.clone()));
        };
        let placeholder = match name {
            "when" => "always, lastResort, cold, 0.9",
            "users" | "firstUser" | "byModel" => "true or false",
            "at" => "system or end",
            "source" => "summary, notes or both",
            _ => "default",
        };
        html! { <label>{ name }<input {value} {placeholder} {onchange} /></label> }
    };
    let set = fields
        .as_object()
        .into_iter()
        .flatten()
        .skip(1)
        .map(|(name, value)| format!("{name}: {}", plain(value)));
    html! {
        <li>
            <details>
                <summary class="row"><strong>{ plain(&fields["use"]) }</strong><span class="excerpt">{ set.collect::<Vec<_>>().join(", ") }</span></summary>
                <div class="inside">
                    { for stage.action.settings().into_iter().map(field) }
                    <button class="link danger" onclick={onchange.reform(|_| None)}>{ "Remove this stage" }</button>
                </div>
            </details>
        </li>
    }
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

fn preset_of(policy: &Policy) -> Option<&'static str> {
    Policy::presets()
        .iter()
        .find(|preset| (preset.refill(), &preset.stages) == (policy.refill(), &policy.stages))?
        .name
        .as_deref()
}

fn code(policy: &Policy, settings: &ReplaySettings, summarizes: bool) -> String {
    let stages: String = policy.stages.iter().map(|stage| format!("      {},\n", json!(stage))).collect();
    let own =
        format!("{{\n    version: 1,\n    refill: {},\n    stages: [\n{stages}    ],\n  }}", policy.refill());
    let options = [
        (true, format!("budget: {},", settings.budget.unwrap_or_default())),
        (true, format!("policy: {},", preset_of(policy).map_or(own, |name| json!(name).to_string()))),
        (!settings.repeatable.is_empty(), format!("repeatable: {},", json!(settings.repeatable))),
        (
            policy.needs_fetch_tool(),
            "fetchTool: \"fetch_stored\", // your tool that returns window.fetch(id)".into(),
        ),
        (summarizes, "// summarize: ({ prompt, maxTokens }) => askYourModel(prompt, maxTokens),".into()),
    ];
    let options: String =
        options.into_iter().filter(|(applies, _)| *applies).map(|(_, line)| format!("  {line}\n")).collect();
    format!(
        "import {{ createWindow }} from \"ctxscope\";\n\nconst window = await createWindow({{\n{options}}});\n"
    )
}
