//! The logs of agents and of benchmarks, one module each. Each turns its records into [`Steps`].

pub mod atif;
pub mod cline;
pub mod frameworks;
pub mod gemini_cli;
pub mod mini_swe_agent;
pub mod opencode;
pub mod openhands;
pub mod pi;
pub mod sharegpt;
pub mod swe_agent;
pub mod tau_bench;

use ctxscope_core::{Kind, Role, Usage};

use crate::builder::Builder;
use crate::clock;
use crate::dialect::content::{push_content, push_result};
use crate::dialect::messages::Message;
use crate::dialect::place::Place;
use crate::draft::Draft;
use crate::json::{Parsed, Raw};
use crate::steps::{Reply, Steps};

/// As these logs write a count, which may be null or `12.0`.
type Count = Option<f64>;

/// `input` is the whole prompt, in its parts.
fn usage(input: &[Count], read: Count, write: Count, output: &[Count]) -> Usage {
    let sum = |counts: &[Count]| counts.iter().map(|count| u64::from(count.unwrap_or(0.0) as u32)).sum();
    Usage {
        input_tokens: sum(input),
        cache_read_tokens: sum(&[read]),
        cache_write_tokens: sum(&[write]),
        output_tokens: sum(output),
        ..Usage::default()
    }
}

fn time(raw: Option<Raw>) -> Option<f64> {
    raw.and_then(clock::seconds_of)
}

/// A message of the Anthropic or Chat API, as a step. `reply` applies if it is the assistant's.
fn add_message(
    builder: &mut Builder,
    steps: &mut Steps,
    message: Raw,
    time: Option<f64>,
    reply: Reply,
) -> Parsed {
    message.parse::<Message>()?.push(builder, &Default::default())?;
    // A greeting that opens a conversation was no call.
    match builder.role() == Role::Assistant && (steps.tip.is_some() || reply.usage.is_some()) {
        true => steps.reply(builder, time, reply),
        false => steps.add(builder, time),
    };
    Ok(())
}

/// Starts a message with this content, if it has any.
fn push_said(builder: &mut Builder, role: Role, content: Option<Raw>) -> Parsed {
    builder.open(role);
    content
        .filter(|content| content.json() != "\"\"")
        .map_or(Ok(()), |content| push_content(builder, content, Place::default()))
}

fn push_call(builder: &mut Builder, name: Option<&str>, id: Option<&str>, arguments: Option<Raw>) {
    builder.push(Draft::raw(Kind::ToolCall, arguments).named(name).in_call(id.or(name)));
}

fn push_output(
    builder: &mut Builder,
    name: Option<&str>,
    call_id: Option<&str>,
    content: Option<Raw>,
    failed: bool,
) -> Parsed {
    builder.open(Role::Tool);
    push_result(builder, content, failed, Place { name, call_id, ..Place::default() })
}

fn push_summary(builder: &mut Builder, summary: Option<Raw>) {
    builder.open(Role::User);
    builder.push(Draft::raw(Kind::Summary { sealed_bytes: 0 }, summary));
}
