//! The first pass: what each record would add to a prompt, and how it is linked.

use std::sync::{Arc, LazyLock};

use ctxscope_core::{BlockId, Kind, RecordedMiss, Role, Usage};
use memchr::memmem::Finder;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use xxhash_rust::xxh3::xxh3_64;

use crate::builder::{Builder, Importer};
use crate::builder_state::Spawn;
use crate::claude_code::{arguments, attachments};
use crate::clean_lines::Parser;
use crate::dialect::caching::recorded_miss;
use crate::dialect::content::push_content;
use crate::dialect::injected::INJECTED;
use crate::dialect::place::Place;
use crate::dialect::usage::LoggedUsage;
use crate::draft::Draft;
use crate::json::{Parsed, Raw, Str};
use crate::{clock, compact};

/// Record types that add nothing to a prompt.
pub const BOOKKEEPING: [&str; 14] = [
    "agent-color",
    "agent-name",
    "agent-setting",
    "ai-title",
    "custom-title",
    "file-history-snapshot",
    "last-prompt",
    "mode",
    "permission-mode",
    "pr-link",
    "progress",
    "queue-operation",
    "summary",
    "worktree-state",
];

/// The tool that starts a sub-agent has had both names.
const SPAWNING_TOOLS: [&str; 2] = ["Task", "Agent"];

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Record<'a> {
    #[serde(rename = "type")]
    kind: Option<Str<'a>>,
    subtype: Option<Str<'a>>,
    uuid: Option<Str<'a>>,
    parent_uuid: Option<Str<'a>>,
    logical_parent_uuid: Option<Str<'a>>,
    timestamp: Option<Str<'a>>,
    version: Option<Str<'a>>,
    is_sidechain: Option<bool>,
    agent_id: Option<Str<'a>>,
    is_meta: Option<bool>,
    is_compact_summary: Option<bool>,
    is_api_error_message: Option<bool>,
    message: Option<Message<'a>>,
    content: Option<Raw<'a>>,
    attachment: Option<Raw<'a>>,
    tool_use_result: Option<Raw<'a>>,
    #[serde(alias = "microcompactMetadata")]
    compact_metadata: Option<CompactMetadata>,
}

/// All that is asked of a record whose type is unknown.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Link<'a> {
    #[serde(rename = "type")]
    kind: Str<'a>,
    uuid: Option<Str<'a>>,
    parent_uuid: Option<Str<'a>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Message<'a> {
    id: Option<Str<'a>>,
    model: Option<Str<'a>>,
    content: Option<Raw<'a>>,
    usage: Option<Billed>,
    diagnostics: Option<Box<serde_json::Value>>,
}

/// Much smaller than what it is read from, which counts since records are moved about.
#[derive(Clone, Copy, Deserialize)]
#[serde(from = "LoggedUsage")]
struct Billed(Usage);

impl From<LoggedUsage> for Billed {
    fn from(logged: LoggedUsage) -> Self {
        Self(logged.into())
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct CompactMetadata {
    trigger: Option<String>,
    compacted_tool_ids: Vec<String>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct SpawnPart<'a> {
    id: Option<String>,
    name: Option<Str<'a>>,
    input: Option<SpawnInput<'a>>,
}

#[derive(Deserialize)]
struct SpawnInput<'a> {
    #[serde(borrow)]
    prompt: Option<Raw<'a>>,
    subagent_type: Option<String>,
}

#[derive(Deserialize)]
struct SpawnResult {
    #[serde(rename = "agentId")]
    agent_id: String,
}

/// A hash of a record's `uuid`.
pub type Key = u64;

pub struct Entry {
    pub parent: Option<Key>,
    /// Set in a sub-agent's records; empty in versions that gave sub-agents no ID.
    pub agent: Option<Arc<str>>,
    pub time: Option<f64>,
    pub effect: Effect,
}

pub enum Effect {
    Nothing,
    Adds(Vec<BlockId>),
    /// One of the records that a reply is spread over; an index into [`Log::replies`].
    Reply(usize),
    Compaction {
        automatic: Option<bool>,
    },
    Microcompaction {
        automatic: Option<bool>,
        cleared: Vec<String>,
    },
}

/// An assistant message, merged from its records.
pub struct Reply {
    /// Of its message's ID.
    pub key: Option<Key>,
    pub first_entry: usize,
    pub blocks: Vec<BlockId>,
    pub model: Option<Arc<str>>,
    pub version: Option<Arc<str>>,
    pub recorded_miss: Option<RecordedMiss>,
    /// None if no model was called.
    pub usage: Option<Usage>,
}

#[derive(Default)]
pub struct Log {
    pub entries: Vec<Entry>,
    pub by_key: FxHashMap<Key, usize>,
    pub replies: Vec<Reply>,
    reply_by_id: FxHashMap<Key, usize>,
}

fn key(id: &Option<Str>) -> Option<Key> {
    id.as_deref().map(|id| xxh3_64(id.as_bytes()))
}

/// Without parsing it: whether a line looks whole, and is neither a reply nor a compaction.
fn is_unbilled(line: &[u8]) -> bool {
    static MARKS: LazyLock<[Finder; 2]> =
        LazyLock::new(|| ["\"assistant\"", "compact_boundary\""].map(Finder::new));
    line.trim_ascii_end().ends_with(b"}") && MARKS.iter().all(|mark| mark.find(line).is_none())
}

pub struct RecordParser {
    pub wants_only_bills: bool,
}

impl Parser for RecordParser {
    type Record<'a> = Record<'a>;

    fn passes_over(&self, line: &[u8]) -> bool {
        self.wants_only_bills && is_unbilled(line)
    }

    fn parse<'a>(&self, json: &'a str) -> Parsed<Record<'a>> {
        compact::from_str(json).or_else(|error| match serde_json::from_str::<Link>(json)? {
            link if matches!(&*link.kind, "user" | "assistant") => Err(error),
            link => Ok(Record {
                kind: Some(link.kind),
                uuid: link.uuid,
                parent_uuid: link.parent_uuid,
                ..Record::default()
            }),
        })
    }
}

impl Importer for Log {
    fn record(&mut self, builder: &mut Builder, json: &str) -> Parsed {
        let parser = RecordParser { wants_only_bills: builder.wants_only_bills };
        if parser.passes_over(json.as_bytes()) {
            return Ok(());
        }
        self.add(builder, &parser.parse(json)?)
    }
}

impl Message<'_> {
    fn billed(&self) -> Option<Usage> {
        self.usage.filter(|_| self.model.as_deref() != Some("<synthetic>")).map(|Billed(usage)| usage)
    }
}

impl Log {
    pub fn add(&mut self, builder: &mut Builder, record: &Record) -> Parsed {
        let uuid = key(&record.uuid);
        if uuid.is_some_and(|uuid| self.by_key.contains_key(&uuid)) {
            // A resumed session repeats records. Only the usage of the last copy counts.
            if let Some(message) = &record.message
                && let Some(&reply) = key(&message.id).and_then(|id| self.reply_by_id.get(&id))
            {
                self.replies[reply].usage = message.billed().or(self.replies[reply].usage);
            }
            return Ok(());
        }
        let replies = self.replies.len();
        let effect = self.effect(builder, record)?;
        if uuid.is_none() && matches!(effect, Effect::Nothing) {
            return Ok(());
        }
        if let Some(uuid) = uuid {
            self.by_key.insert(uuid, self.entries.len());
        }
        let agent = (record.is_sidechain == Some(true))
            .then(|| builder.name(record.agent_id.as_deref().unwrap_or_default()));
        // A bill is dated by its reply's first record.
        let needs_time = !builder.wants_only_bills || self.replies.len() > replies;
        self.entries.push(Entry {
            parent: key(&record.parent_uuid).or_else(|| key(&record.logical_parent_uuid)),
            agent,
            time: record.timestamp.as_deref().filter(|_| needs_time).and_then(clock::seconds),
            effect,
        });
        Ok(())
    }

    fn effect(&mut self, builder: &mut Builder, record: &Record) -> Parsed<Effect> {
        let metadata = record.compact_metadata.as_ref();
        let automatic =
            metadata.and_then(|metadata| metadata.trigger.as_deref()).map(|trigger| trigger == "auto");
        builder.open(Role::User);
        match (record.kind.as_deref().unwrap_or("untyped"), record.subtype.as_deref(), &record.message) {
            ("assistant", _, Some(message)) => return self.reply(builder, record, message),
            ("user", _, Some(Message { content: Some(content), .. })) => {
                let place = match (record.is_compact_summary, record.is_meta) {
                    (Some(true), _) => {
                        Place { kind: Some(Kind::Summary { sealed_bytes: 0 }), ..Place::default() }
                    }
                    (_, Some(true)) => Place {
                        kind: Some(INJECTED),
                        name: Some("Command or skill text"),
                        ..Place::default()
                    },
                    _ => Place::default(),
                };
                push_content(builder, *content, place)?;
            }
            ("attachment", ..) => {
                record.attachment.map_or(Ok(()), |attachment| attachments::push(builder, attachment))?
            }
            ("system", Some("compact_boundary"), _) => return Ok(Effect::Compaction { automatic }),
            ("system", Some("microcompact_boundary"), _) => {
                let cleared =
                    metadata.map(|metadata| metadata.compacted_tool_ids.clone()).unwrap_or_default();
                return Ok(Effect::Microcompaction { automatic, cleared });
            }
            ("system", Some("local_command"), _) => {
                builder.push(Draft::raw(INJECTED, record.content).named(Some("Command output")));
            }
            ("system" | "user" | "assistant", ..) => {}
            (kind, ..) if BOOKKEEPING.contains(&kind) => {}
            (kind, ..) => builder.note_unknown(kind),
        }
        let blocks = builder.take();
        if let (Some(&first), Some(result)) = (blocks.first(), record.tool_use_result) {
            name_spawned_agent(builder, first, result);
        }
        Ok(if blocks.is_empty() { Effect::Nothing } else { Effect::Adds(blocks) })
    }

    fn reply(&mut self, builder: &mut Builder, record: &Record, message: &Message) -> Parsed<Effect> {
        if record.is_api_error_message == Some(true) && message.billed().is_none() {
            return Ok(Effect::Nothing);
        }
        let id = key(&message.id);
        let known = id.and_then(|id| self.reply_by_id.get(&id).copied());
        match known {
            Some(_) => builder.resume(Role::Assistant),
            None => builder.open(Role::Assistant),
        }
        if let Some(content) = message.content.filter(|_| !builder.wants_only_bills) {
            let as_sent = arguments::as_sent(content, record.version.as_deref())?;
            push_content(
                builder,
                as_sent.as_deref().map_or(Ok(content), serde_json::from_str)?,
                Place::default(),
            )?;
        }
        let blocks = builder.take();
        if let Some(content) = message.content.filter(|_| blocks.iter().any(|&block| spawns(builder, block)))
        {
            note_spawns(builder, content);
        }
        let index = known.unwrap_or_else(|| {
            self.reply_by_id.extend(id.map(|id| (id, self.replies.len())));
            self.replies.push(Reply {
                key: id,
                first_entry: self.entries.len(),
                blocks: Vec::new(),
                model: message.model.as_deref().map(|model| builder.name(model)),
                version: record.version.as_deref().map(|version| builder.name(version)),
                recorded_miss: None,
                usage: None,
            });
            self.replies.len() - 1
        });
        let reply = &mut self.replies[index];
        reply.blocks.extend(blocks);
        if let Some(miss) = message.diagnostics.as_deref().and_then(recorded_miss) {
            reply.recorded_miss = Some(miss);
        }
        reply.usage = message.billed().or(reply.usage);
        Ok(Effect::Reply(index))
    }
}

fn spawns(builder: &Builder, block: BlockId) -> bool {
    builder.transcript.blocks[block].name.as_deref().is_some_and(|name| SPAWNING_TOOLS.contains(&name))
}

fn note_spawns(builder: &mut Builder, content: Raw) {
    let parts = content
        .one_or_many()
        .unwrap_or_default()
        .into_iter()
        .filter_map(|part| part.parse::<SpawnPart>().ok());
    for part in parts.filter(|part| part.name.as_deref().is_some_and(|name| SPAWNING_TOOLS.contains(&name))) {
        let (Some(call_id), Some(input)) = (part.id, part.input) else { continue };
        builder.open(Role::User);
        let prompt = input.prompt.map(|prompt| builder.push(Draft::raw(Kind::Text, Some(prompt))));
        let role = input.subagent_type.map(|role| builder.name(&role).to_string());
        builder.spawns.push(Spawn { agent_id: None, role, call_id, prompt });
    }
}

fn name_spawned_agent(builder: &mut Builder, result: BlockId, details: Raw) {
    if !spawns(builder, result) {
        return;
    }
    let call_id = builder.transcript.blocks[result].call_id.as_deref();
    if let Some(spawn) = builder.spawns.iter_mut().rfind(|spawn| Some(&*spawn.call_id) == call_id) {
        spawn.agent_id = details.parse::<SpawnResult>().ok().map(|result| result.agent_id);
    }
}
