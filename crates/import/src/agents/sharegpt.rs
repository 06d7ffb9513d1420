//! ShareGPT: a conversation a record. Tool calls are JSON in a string, without IDs.

use ctxscope_core::Role;
use serde::Deserialize;

use crate::agents::{push_call, push_output, push_said};
use crate::builder::Builder;
use crate::json::{Fields, Parsed, Raw, Str};
use crate::steps::{Reply, Steps};

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Conversation<'a> {
    conversations: Vec<Turn<'a>>,
    system: Option<Raw<'a>>,
    tools: Option<Raw<'a>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Turn<'a> {
    #[serde(alias = "role")]
    from: Str<'a>,
    #[serde(alias = "content")]
    value: Option<Raw<'a>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Function<'a> {
    name: Str<'a>,
    arguments: Option<Raw<'a>>,
}

pub fn recognises(fields: &Fields) -> bool {
    fields.get("conversations").is_some_and(|turns| turns.parse::<Vec<Turn>>().is_ok())
}

pub fn record(builder: &mut Builder, json: &str) -> Parsed {
    let conversation: Conversation = serde_json::from_str(json)?;
    let tools = conversation.tools.map(Raw::canonical).filter(|tools| !tools.is_empty());
    let mut steps = Steps::with_tools(builder, tools.as_deref().map(Raw::unchecked))?;
    push_said(builder, Role::System, conversation.system)?;
    let mut call_id = String::new();
    for (number, Turn { from, value }) in conversation.conversations.into_iter().enumerate() {
        match &*from {
            "function_call" => {
                builder.open(Role::Assistant);
                call_id = format!("call-{}-{number}", builder.transcript.threads.len());
                let text = value.map(Raw::canonical).unwrap_or_default();
                let calls = Raw::unchecked(&text)
                    .one_or_many()
                    .and_then(|calls| calls.into_iter().map(Raw::parse).collect::<Parsed<Vec<Function>>>());
                match calls {
                    Ok(calls) => calls.iter().for_each(|call| {
                        push_call(builder, Some(&call.name), Some(&call_id), call.arguments)
                    }),
                    Err(_) => push_call(builder, None, Some(&call_id), value),
                }
            }
            "observation" | "tool" | "function_response" => {
                push_output(builder, None, Some(&call_id), value, false)?
            }
            "gpt" | "assistant" | "model" | "chatgpt" | "bard" | "bing" => {
                push_said(builder, Role::Assistant, value)?
            }
            "system" => push_said(builder, Role::System, value)?,
            _ => push_said(builder, Role::User, value)?,
        }
        match builder.role() == Role::Assistant && steps.tip.is_some() {
            true => steps.reply(builder, None, Reply::default()),
            false => steps.add(builder, None),
        };
    }
    steps.finish(builder);
    Ok(())
}
