//! Fills a transcript, storing each distinct block and each distinct prefix once.

use std::sync::Arc;

use ctxscope_core::mask::mask_name;
use ctxscope_core::source::{self, Body, FileId, Span};
use ctxscope_core::{
    Block, BlockId, Call, CallId, Compaction, ContextId, EMPTY, Kind, LogFile, Marker, Reply, Result, Role,
    Thread, ThreadId, ThreadKind, Transcript, Usage, hash,
};
use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_64;

use crate::builder_state::{LastHistory, Spawn, Wire};
use crate::draft::{Content, Draft, Hashing};
use crate::json::{Extent, Raw};
use crate::records::{self, Position, Record, Sink};

const MAX_NOTES: usize = 10;
/// What an agent leaves of a result that it clears.
const CLEARED: &str = "[Old tool result content cleared]";

#[derive(Default)]
pub struct Builder {
    pub transcript: Transcript,
    pub spawns: Vec<Spawn>,
    pub wire: Wire,
    /// How many threads have asked for each name.
    thread_names: FxHashMap<String, usize>,
    block_ids: FxHashMap<(u64, u64), BlockId>,
    node_ids: FxHashMap<(ContextId, BlockId), ContextId>,
    names: FxHashMap<Box<str>, Arc<str>>,
    /// The tool that each call ID last named.
    called_tools: FxHashMap<Arc<str>, Arc<str>>,
    /// The record being read, and its offset in the file.
    record: (Extent, u64),
    /// The role of the message being written, and whether it has no block yet.
    message: Option<(Role, bool)>,
    pending: Vec<BlockId>,
    /// Whether blocks come from requests, which may spell the same content in different ways.
    pub reads_requests: bool,
    /// An importer may then leave out all content.
    pub wants_only_bills: bool,
    pub request: RequestSoFar,
    pub last_history: LastHistory,
    /// The offset in the record of the JSON being read.
    anchor: Option<usize>,
    /// While tracing, each block pushed.
    pub traces: Option<Vec<(BlockId, Trace)>>,
}

#[derive(Clone, Copy)]
pub struct Trace {
    /// An offset in the record, inside the JSON that the block comes from.
    pub offset: Option<usize>,
    /// A hash of what it holds besides its text.
    pub identity: u64,
}

/// Of the request being read.
#[derive(Default)]
pub struct RequestSoFar {
    pub blocks: usize,
    pub markers: Vec<Marker>,
    pub asks_for_citations: bool,
}

/// A format's reader: the builder is ready for spans into `json`.
pub trait Importer {
    fn record(&mut self, builder: &mut Builder, json: &str) -> crate::json::Parsed;

    fn takes_array(&self, _first: Raw) -> bool {
        false
    }
}

impl<I: Importer> Sink for (&mut Builder, &mut I) {
    fn record(&mut self, record: Record) -> crate::json::Parsed {
        self.0.begin_record(record);
        self.1.record(self.0, record.json)
    }

    fn takes_array(&self, first: Raw) -> bool {
        self.1.takes_array(first)
    }
}

fn is_tool(draft: &Draft) -> bool {
    matches!(draft.kind, Kind::ToolCall | Kind::ToolResult { .. })
}

/// A model may write a whole command for a tool's name, and names are shared without the transcript's text.
fn tool_name(name: &str) -> &str {
    let is_name = name.len() <= 128
        && name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_alphanumeric() || "_-.:/ ".contains(c))
        && (name.matches(['/', ' ']).count() <= 1 || !name.contains(['/', '.', '-']));
    if is_name || name.chars().all(|c| c.is_alphanumeric() || c == '_') {
        name
    } else {
        "(not a tool's name)"
    }
}

impl Builder {
    /// Starts afresh, to note where in `json` each block comes from.
    pub fn trace(&mut self, json: &str) {
        let names = std::mem::take(&mut self.names);
        *self = Self { record: (Extent::of(json), 0), traces: Some(Vec::new()), names, ..Self::default() };
        self.begin_file(String::new());
    }

    /// Says which JSON the next blocks come from, for those whose content is not a piece of it.
    pub fn reading(&mut self, json: &str) {
        self.anchor = self.record.0.offset_of(json);
    }

    pub fn mark(&mut self, long: bool, is_nested: bool) {
        let RequestSoFar { markers, blocks, .. } = &mut self.request;
        markers.extend(blocks.checked_sub(1).map(|position| Marker { position, long, is_nested }));
    }

    pub fn pending(&self) -> &[BlockId] {
        &self.pending
    }

    /// Adds blocks that are already stored.
    pub fn push_again(&mut self, blocks: &[BlockId]) {
        self.pending.extend(blocks);
        self.request.blocks += blocks.len();
    }

    pub fn begin_file(&mut self, name: String) {
        self.transcript.files.push(LogFile { name, ..LogFile::default() });
        self.reads_requests = false;
    }

    pub fn file(&self) -> FileId {
        self.transcript.files.len() - 1
    }

    /// Readies it for spans into the record.
    pub fn begin_record(&mut self, record: Record) {
        self.record = (Extent::of(record.json), record.offset);
        self.pending.clear();
    }

    pub fn read_file(&mut self, sources: &dyn source::Sources, importer: &mut impl Importer) -> Result<()> {
        self.read_file_from(Position::START, sources, importer)
    }

    pub fn read_file_from(
        &mut self,
        from: Position,
        sources: &dyn source::Sources,
        importer: &mut impl Importer,
    ) -> Result<()> {
        let file = self.file();
        self.transcript.files[file].skipped =
            records::read_from(from, sources, file, &mut (&mut *self, importer))?;
        self.record = Default::default();
        // A fast tool's result can be logged before its call.
        for block in self.transcript.blocks.iter_mut().filter(|block| block.name.is_none()) {
            block.name = block.call_id.as_ref().and_then(|id| self.called_tools.get(id)).cloned();
        }
        Ok(())
    }

    /// Nearly every call has the options of the one before.
    pub fn shared_options(&self, options: serde_json::Value) -> Arc<serde_json::Value> {
        let latest =
            self.wire.calls.last().or(self.transcript.calls.last()).map(|call| &call.settings.options);
        latest.filter(|latest| ***latest == options).cloned().unwrap_or_else(|| options.into())
    }

    /// An empty label stands for that of the requests' API.
    pub fn name_format(&mut self, label: &'static str) {
        self.transcript.format = if label.is_empty() { self.wire.label.unwrap_or("requests") } else { label };
    }

    /// Something to keep in mind when reading the report.
    pub fn note(&mut self, note: String) {
        if self.transcript.notes.len() < MAX_NOTES && !self.transcript.notes.contains(&note) {
            self.transcript.notes.push(note);
        }
    }

    pub fn add_task(&mut self, is_completed: bool) {
        let file = self.file();
        self.transcript.files[file].tasks.push(is_completed);
    }

    /// For a log that has usage only for the run as a whole.
    pub fn add_run_usage(&mut self, usage: Usage) {
        if usage.input_tokens > 0 {
            let file = self.file();
            self.transcript.files[file].run_usage.push(usage);
            self.note("The log has usage only for the whole run. That is in the totals; each call's size is our own count.".into());
        }
    }

    pub fn note_unknown(&mut self, record_type: &str) {
        let file = self.file();
        *self.transcript.files[file].unknown_records.entry(record_type.to_owned()).or_default() += 1;
    }

    /// Names are shown without being asked for, so they are kept short, printable and free of credentials.
    pub fn name(&mut self, name: &str) -> Arc<str> {
        if let Some(known) = self.names.get(name) {
            return known.clone();
        }
        // An ARN holds an account's number.
        let own = name.strip_prefix("arn:").and_then(|arn| arn.rsplit('/').next()).unwrap_or(name);
        let shown: String = own.chars().filter(|c| !c.is_control()).take(256).collect();
        let shown: Arc<str> = mask_name(&shown).into();
        self.names.insert(name.into(), shown.clone());
        shown
    }

    /// Starts a message; the blocks pushed next belong to it.
    pub fn open(&mut self, role: Role) {
        self.message = Some((role, true));
    }

    /// Goes on with a message that an earlier record or item opened.
    pub fn resume(&mut self, role: Role) {
        self.message = Some((role, false));
    }

    pub fn role(&self) -> Role {
        self.message.map_or(Role::User, |(role, _)| role)
    }

    pub fn push(&mut self, draft: Draft) -> BlockId {
        let opens_message = draft.hashing != Hashing::Ignored
            && self.message.as_mut().is_none_or(|(_, empty)| std::mem::take(empty));
        let answers_call = draft.call_id.is_some() && draft.kind != Kind::ToolCall;
        let role = if answers_call { Role::Tool } else { self.role() };
        // A definition that a result loads keeps its own name.
        let called = draft
            .call_id
            .filter(|_| answers_call && !matches!(draft.kind, Kind::Tool(_)))
            .and_then(|id| self.called_tools.get(id))
            .cloned();
        let name = called.or_else(|| {
            draft.name.map(|name| self.name(if is_tool(&draft) { tool_name(name) } else { name }))
        });

        let (text, is_json) = match draft.content {
            Content::Raw(raw) => (raw.json(), true),
            Content::Text(text) => (text, false),
        };
        let identity = xxh3_64(draft.identity.as_bytes());
        let facts = hash((draft.kind, role, opens_message, &name, draft.call_id, is_json, identity));
        let key = (xxh3_64(text.as_bytes()), facts);
        let next = self.transcript.blocks.len();
        let id = *self.block_ids.entry(key).or_insert(next);
        if id == next {
            let fingerprint = match draft.hashing {
                Hashing::Ignored => None,
                _ if self.reads_requests => {
                    Some(hash((draft.kind, role, opens_message, &name, draft.canonical())))
                }
                _ => Some(key.0 ^ key.1),
            };
            let (kind, is_server_side, call_id) =
                (draft.kind, draft.is_server_side, draft.call_id.map(Arc::from));
            let body = self.body(draft.content);
            self.transcript.blocks.push(Block {
                kind,
                role,
                opens_message,
                name,
                call_id,
                body,
                fingerprint,
                text_hash: key.0,
                is_server_side,
            });
        }
        if let Some(traces) = &mut self.traces {
            let record = self.record.0;
            let offset = record.offset_of(text).or(record.offset_of(draft.identity)).or(self.anchor);
            traces.push((id, Trace { offset, identity }));
        }
        self.request.blocks += 1;
        if let Block { kind: Kind::ToolCall, call_id: Some(call_id), name: Some(name), .. } =
            &self.transcript.blocks[id]
        {
            self.called_tools.insert(call_id.clone(), name.clone());
        }
        self.pending.push(id);
        id
    }

    pub fn body(&self, content: Content) -> Body {
        let raw = match content {
            Content::Text(text) => return Body::Inline(text.into()),
            Content::Raw(raw) => raw,
        };
        let (record, start) = self.record;
        let Some(offset) = record.offset_of(raw.json()) else {
            // It came from JSON inside a string, which has no place in the file.
            return Body::Inline(raw.canonical().into());
        };
        let span = Span { file: self.file(), offset: start + offset as u64, len: raw.json().len() };
        if raw.is_string() { Body::Quoted(span) } else { Body::Json(span) }
    }

    /// The blocks pushed since the last call, in order.
    pub fn take(&mut self) -> Vec<BlockId> {
        std::mem::take(&mut self.pending)
    }

    pub fn extend(&mut self, context: ContextId, blocks: &[BlockId]) -> ContextId {
        blocks.iter().fold(context, |parent, &block| {
            *self.node_ids.entry((parent, block)).or_insert_with(|| self.transcript.push_node(parent, block))
        })
    }

    /// The context with the results of these calls cleared.
    pub fn without_results(&mut self, context: ContextId, cleared: &[String]) -> ContextId {
        let cleared: FxHashSet<&str> = cleared.iter().map(String::as_str).collect();
        let mut blocks = self.transcript.blocks_of(context);
        blocks.retain_mut(|id| {
            let block = &self.transcript.blocks[*id];
            let call_id = block
                .call_id
                .clone()
                .filter(|call_id| block.role == Role::Tool && cleared.contains(&**call_id));
            match (call_id, block.kind) {
                (None, _) => true,
                (Some(call_id), kind @ Kind::ToolResult { continues: false, .. }) => {
                    self.open(Role::User);
                    *id = self.push(Draft::text(kind, CLEARED).in_call(Some(&call_id)));
                    true
                }
                _ => false,
            }
        });
        self.take();
        self.extend(EMPTY, &blocks)
    }

    pub fn add_thread(&mut self, id: &str, kind: ThreadKind) -> ThreadId {
        let base = self.name(id).to_string();
        let copies = self.thread_names.entry(base.clone()).or_default();
        *copies += 1;
        let id = if *copies == 1 { base } else { format!("{base}-{copies}") };
        let file = self.file();
        let thread =
            Thread { id, kind, role: None, file, calls: Vec::new(), started_by: None, starts_midway: false };
        self.transcript.threads.push(thread);
        self.transcript.threads.len() - 1
    }

    /// The main thread; or in a file of several conversations, the next.
    pub fn add_conversation(&mut self) -> ThreadId {
        match self
            .transcript
            .threads
            .last()
            .filter(|last| last.file == self.file() && !self.transcript.files[last.file].is_piece)
        {
            Some(_) => {
                let number = self.thread_names.entry("conversation".into()).or_insert(1);
                *number += 1;
                let name = format!("conversation-{number}");
                self.add_thread(&name, ThreadKind::Conversation)
            }
            None => self.add_thread("main", ThreadKind::Main),
        }
    }

    /// Of one without calls, after which come only branches.
    pub fn remove_thread(&mut self, thread: ThreadId) {
        self.transcript.threads.remove(thread);
        self.transcript
            .calls
            .iter_mut()
            .rev()
            .take_while(|call| call.thread > thread)
            .for_each(|call| call.thread -= 1);
    }

    /// Returns its index, by which the next call is then given to it.
    pub fn add_compaction(&mut self, micro: bool) -> usize {
        self.transcript.compactions.push(Compaction {
            file: self.file(),
            before_call: None,
            micro,
            automatic: None,
        });
        self.transcript.compactions.len() - 1
    }

    pub fn add_call(&mut self, call: Call) -> CallId {
        let id = self.transcript.calls.len();
        if let Some(usage) = call.usage {
            self.add_reply(&call.output, usage);
        }
        self.transcript.threads[call.thread].calls.push(id);
        self.transcript.calls.push(call);
        id
    }

    pub fn add_reply(&mut self, blocks: &[BlockId], usage: Usage) {
        if blocks.iter().any(|&block| self.transcript.blocks[block].is_thinking()) {
            self.transcript.replies.push(Reply { blocks: blocks.to_vec(), usage });
        }
    }
}
