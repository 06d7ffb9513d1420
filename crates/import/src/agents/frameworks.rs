//! A history of the AI SDK's or LangChain's messages: an array, or an object with `messages`.

use ctxscope_core::Usage;
use serde::Deserialize;
use serde_json::Value;

use crate::agents::add_message;
use crate::builder::Builder;
use crate::dialect::frameworks::chat_request;
use crate::dialect::usage::LoggedUsage;
use crate::json::{Parsed, Raw};
use crate::steps::{Reply, Steps};

pub fn record(builder: &mut Builder, json: &str) -> Parsed {
    let request = chat_request(&serde_json::from_str(json)?);
    let mut steps = Steps::with_tools(builder, Some(Raw::unchecked(&request["tools"].to_string())))?;
    let model_of = |holder: &Value| holder["model"].as_str().map(str::to_owned);
    let messages = request["messages"].as_array().map_or(&[][..], Vec::as_slice);
    let model = model_of(&request).or(messages.iter().find_map(model_of));
    for message in messages {
        let usage = Option::<LoggedUsage>::deserialize(&message["usage"])?.map(Usage::from);
        let reply = Reply { model: model_of(message).or(model.clone()), usage, ..Reply::default() };
        add_message(builder, &mut steps, Raw::unchecked(&message.to_string()), None, reply)?;
    }
    // A history that ends without a reply is about to be sent.
    if messages.last().is_some_and(|last| last["role"] != "assistant")
        && messages.iter().all(|message| message["usage"].is_null())
    {
        steps.reply(builder, None, Reply { model, ..Reply::default() });
    }
    steps.finish(builder);
    Ok(())
}
