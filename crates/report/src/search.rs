//! Where a text was in the window, call by call, and what removed it.

use ctxscope_core::mask::mask;
use ctxscope_core::source::{BodyReader, Sources};
use ctxscope_core::{
    Availability, BlockId, CallId, CallRef, ContextId, Counted, EMPTY, Error, ErrorCode, Kind, Result, label,
};
use memchr::memmem::Finder;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

const BLOCKS_LISTED: usize = 20;
const CHARS_AROUND: usize = 70;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Search {
    /// How many blocks hold the text, whether or not a call was sent them.
    pub block_count: usize,
    /// The first 20.
    pub blocks: Vec<Found>,
    /// How many calls had it in their window.
    pub calls: usize,
    pub stays: Vec<Stay>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Found {
    pub block: usize,
    pub label: String,
    /// The match and the text on either side, with credentials masked.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub excerpt: Option<[String; 3]>,
}

/// Calls in a row that had the text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Stay {
    pub first_call: CallRef,
    /// For each call: an estimate of where its last copy is, from 0 at the start of the window to 1 at the end.
    pub depths: Vec<f64>,
    /// Why the next call lacks it; null if there is none.
    pub removed_by: Option<Removal>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Removal {
    Compaction,
    /// Old tool results were cleared.
    Clearing,
    /// It was in thinking, which the model drops when a turn ends.
    TurnEnd,
    /// The history or the system prompt was changed, or began afresh.
    Edit,
}

impl Removal {
    pub const ALL: [Self; 4] = [Self::Compaction, Self::Clearing, Self::TurnEnd, Self::Edit];

    pub fn label(self) -> &'static str {
        [
            "a compaction",
            "the clearing of old results",
            "the end of the turn, with its thinking",
            "an edit or a fresh start",
        ][self as usize]
    }
}

/// The last nodes on the way to a context that hold the text.
#[derive(Clone, Copy, Default)]
struct Latest {
    /// Thinking left out, thinking of this turn included, and all thinking included.
    lasting: ContextId,
    in_turn: ContextId,
    any: ContextId,
}

/// Keeps every character's length, so that a place in it is one in the original.
fn folded(text: &str) -> String {
    let lower =
        |c: char| c.to_lowercase().next().filter(|lower| lower.len_utf8() == c.len_utf8()).unwrap_or(c);
    if text.is_ascii() { text.to_ascii_lowercase() } else { text.chars().map(lower).collect() }
}

/// The text as it is typed, and as it would be inside a tool call's JSON, with or without escapes for all but ASCII.
struct Needle(Vec<Finder<'static>>);

impl Needle {
    fn new(text: &str) -> Self {
        let quoted = serde_json::json!(text).to_string();
        let quoted = &quoted[1..quoted.len() - 1];
        let unit = |unit: u16| {
            if unit < 128 { char::from(unit as u8).to_string() } else { format!("\\u{unit:04x}") }
        };
        // An escape's case cannot be folded, so these are the usual ones.
        let escaped = [quoted.to_owned(), quoted.to_lowercase(), quoted.to_uppercase()]
            .map(|text| text.encode_utf16().map(unit).collect::<String>());
        let mut spellings: Vec<String> =
            [text, quoted].into_iter().chain(escaped.iter().map(String::as_str)).map(folded).collect();
        spellings.sort_by_key(String::len);
        spellings.dedup();
        Self(spellings.iter().map(|spelling| Finder::new(spelling).into_owned()).collect())
    }

    fn last_in(&self, text: &str) -> Option<std::ops::Range<usize>> {
        // No other character folds to ASCII.
        let is_ascii = self.0.iter().all(|needle| needle.needle().is_ascii());
        let text = if is_ascii { text.to_ascii_lowercase() } else { folded(text) };
        self.0.iter().find_map(|needle| {
            needle.find_iter(text.as_bytes()).last().map(|at| at..at + needle.needle().len())
        })
    }

    fn excerpt(&self, text: &str) -> [String; 3] {
        let text = mask(text);
        let Some(found) = self.last_in(&text) else { return ["", "[masked]", ""].map(String::from) };
        let (start, end) = (
            text.floor_char_boundary(found.start.saturating_sub(CHARS_AROUND)),
            text.ceil_char_boundary(found.end + CHARS_AROUND),
        );
        [start..found.start, found.clone(), found.end..end]
            .map(|part| text[part].replace(char::is_control, " "))
    }
}

/// Whatever its case.
pub fn search(run: &Counted, sources: &dyn Sources, text: &str, with_text: bool) -> Result<Search> {
    if text.trim().is_empty() {
        return Err(Error::new(ErrorCode::BadInput, "Give some text to search for."));
    }
    let (transcript, mut reader, needle) = (&run.transcript, BodyReader::new(sources), Needle::new(text));
    // By block: how far into it the text is.
    let (mut places, mut blocks): (Vec<Option<f32>>, Vec<Found>) = (Vec::new(), Vec::new());
    for (id, block) in transcript.blocks.iter().enumerate() {
        let body = reader.text(&block.body)?;
        let found = needle.last_in(&body).filter(|_| block.kind != Kind::Tool(Availability::Deferred));
        if found.is_some() && blocks.len() < BLOCKS_LISTED {
            blocks.push(Found {
                block: id,
                label: label(block),
                excerpt: with_text.then(|| needle.excerpt(&body)),
            });
        }
        places.push(found.map(|found| found.start as f32 / body.len() as f32));
    }
    let stays = stays(run, &places);
    Ok(Search {
        block_count: places.iter().flatten().count(),
        blocks,
        calls: stays.iter().map(|stay| stay.depths.len()).sum(),
        stays,
    })
}

fn stays(run: &Counted, places: &[Option<f32>]) -> Vec<Stay> {
    let transcript = &run.transcript;
    let size = |node: ContextId| {
        run.counts.scales.iter().map(|scale| f64::from(scale.tokens[node])).fold(0.0, f64::max)
    };
    let (mut latest, mut ends) = (vec![Latest::default()], vec![0.0]);
    for (id, node) in transcript.nodes.iter().enumerate().skip(1) {
        let mut own = latest[node.parent];
        own.in_turn = if node.opens_turn { own.lasting } else { own.in_turn };
        if places[node.block].is_some() {
            own = Latest {
                lasting: if transcript.blocks[node.block].is_thinking() { own.lasting } else { id },
                in_turn: id,
                any: id,
            };
        }
        latest.push(own);
        ends.push(ends[node.parent] + size(id));
    }
    let mut stays: Vec<Stay> = Vec::new();
    for thread in &transcript.threads {
        // What the log leaves out comes first.
        let (unlogged, mut is_staying) = (run.fixed_gap(thread) as f64, false);
        for &id in &thread.calls {
            let call = &transcript.calls[id];
            let keeps_thinking = run.counts.scales[run.counts.calls[id].scale].keeps_thinking;
            let in_history =
                if keeps_thinking { latest[call.context].any } else { latest[call.context].in_turn };
            let (node, before) = if in_history == EMPTY {
                (latest[call.preamble].any, 0.0)
            } else {
                (in_history, ends[call.preamble])
            };
            let block: BlockId = transcript.nodes[node].block;
            let Some(&Some(place)) = places.get(block) else {
                if let Some(stay) = stays.last_mut().filter(|_| std::mem::take(&mut is_staying)) {
                    stay.removed_by = Some(removal(run, id, latest[call.context].any != EMPTY));
                }
                continue;
            };
            if !std::mem::replace(&mut is_staying, true) {
                stays.push(Stay { first_call: run.call_ref(id), depths: Vec::new(), removed_by: None });
            }
            let depth = (unlogged + before + ends[node] - size(node) * f64::from(1.0 - place))
                / (unlogged + ends[call.preamble] + ends[call.context]).max(1.0);
            stays.last_mut().into_iter().for_each(|stay| stay.depths.push((depth * 1e3).round() / 1e3));
        }
    }
    stays
}

fn removal(run: &Counted, call: CallId, is_in_old_thinking: bool) -> Removal {
    match run.compacted_before(call) {
        _ if is_in_old_thinking => Removal::TurnEnd,
        Some(compaction) if compaction.micro => Removal::Clearing,
        Some(_) => Removal::Compaction,
        None => Removal::Edit,
    }
}
