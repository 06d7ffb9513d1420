//! Facts to follow through a replay: strings that the user names, or ones that we plant.

use ctxscope_core::mask::mask;
use ctxscope_core::source::BodyReader;
use ctxscope_core::{Error, ErrorCode, Kind, Result};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::piece::Piece;
use crate::replay::options::{Marked, ReplayOptions};
use crate::replay::replayer::Replayer;
use crate::replay::results::{Fact, FactOrigin, FactShares};

const PLANTED: usize = 18;
const MOST_FACTS: usize = 1_000;
/// A smaller result is never cleared, so a fact in it would prove nothing.
const PLANTED_IN_TOKENS: i64 = 100;
const NAMES: [&str; 7] = ["kiln", "heron", "basalt", "juniper", "quay", "ember", "tundra"];
/// A line, and what it is about.
const IN_MESSAGES: [(&str, &str); 3] = [
    ("Any ticket that you open must be filed under the staff ID {}.", "the staff ID to file tickets under"),
    ("By the way, the customer's plan is {}.", "the customer's plan"),
    ("(ref {})", "the ref"),
];
/// Half are bare data, which nothing marks as worth keeping.
const IN_RESULTS: [(&str, &str); 6] = [
    ("The affected shard is {}, confirmed by the payments team.", "the affected shard"),
    ("owner={}", "the owner"),
    ("Build {} was the last one to pass.", "the last build that passed"),
    ("  \"lease\": \"{}\",", "the lease"),
    ("note: the rollback target is {}", "the rollback target"),
    ("{}", "the code on a line of its own"),
];

#[derive(Default)]
pub struct Facts {
    pub listed: Vec<Fact>,
    /// What a text must hold to have each.
    values: Vec<String>,
    by_source: FxHashMap<usize, Vec<usize>>,
    /// By source: the line that is planted in it.
    lines: FxHashMap<usize, String>,
}

impl Facts {
    pub fn new(replayer: &Replayer, options: &ReplayOptions, reader: &mut BodyReader) -> Result<Self> {
        let (script, run) = (replayer.script, replayer.run);
        let plant = options.plant.unwrap_or(if options.facts.is_empty() { PLANTED } else { 0 });
        if options.facts.iter().any(|fact| fact.parts().0.trim().is_empty())
            || options.facts.len().max(plant) > MOST_FACTS
        {
            return Err(Error::new(
                ErrorCode::BadInput,
                "A fact cannot be blank, and at most 1,000 can be followed.",
            ));
        }
        // Each source in order, with the number of the first call that has it.
        let (mut seen, mut sources) = (FxHashSet::default(), Vec::new());
        for round in script.followed() {
            let all =
                round.preamble.iter().flatten().chain(&round.added).chain(round.recorded.iter().flatten());
            sources.extend(
                all.filter(|&&source| seen.insert(source))
                    .map(|&source| (&script.sources[source], run.call_ref(round.call).number)),
            );
        }
        let values = options.facts.iter().map(|fact| fact.parts().0.to_owned()).collect();
        let unseen = |(text, about): (&str, Option<&str>)| Fact {
            text: mask(text),
            about: about.map(str::to_owned),
            is_planted: false,
            origin: None,
            first_call: None,
        };
        let listed = options.facts.iter().map(Marked::parts).map(unseen).collect();
        let mut facts = Self { values, listed, ..Self::default() };
        for &(source, call) in sources.iter().filter(|_| !options.facts.is_empty()) {
            let text = source.text(&run.transcript, reader)?;
            for index in facts.in_text(&text) {
                facts.found(index, &source.piece, call);
            }
        }
        let is_message = |piece: &Piece| piece.is_prompt() && piece.kind == Kind::Text;
        let is_result =
            |piece: &Piece| piece.is_result() && !piece.has_media && piece.tokens >= PLANTED_IN_TOKENS;
        for (forms, is_host) in
            [(&IN_MESSAGES[..], &is_message as &dyn Fn(&Piece) -> bool), (&IN_RESULTS[..], &is_result)]
        {
            let hosts: Vec<_> = sources.iter().filter(|(source, _)| is_host(&source.piece)).collect();
            let count = plant.min(hosts.len());
            for number in 0..count {
                let (&(source, call), index) =
                    (hosts[(2 * number + 1) * hosts.len() / (2 * count)], facts.values.len());
                let value =
                    format!("{}-{}", NAMES[index % NAMES.len()], 1_000 + (index * 3_607 + 2_417) % 9_000);
                let (line, about) = forms[number % forms.len()];
                facts.lines.insert(source.piece.source, line.replace("{}", &value));
                facts.listed.push(Fact { is_planted: true, ..unseen((&value, Some(about))) });
                facts.values.push(value);
                facts.found(index, &source.piece, call);
            }
        }
        Ok(facts)
    }

    fn found(&mut self, fact: usize, piece: &Piece, call: usize) {
        let origin = match piece {
            piece if piece.is_prompt() => FactOrigin::User,
            piece if piece.is_result() => FactOrigin::ToolResult,
            _ => FactOrigin::Other,
        };
        self.listed[fact].origin.get_or_insert(origin);
        self.listed[fact].first_call.get_or_insert(call);
        self.by_source.entry(piece.source).or_default().push(fact);
    }

    pub fn in_source(&self, source: usize) -> &[usize] {
        self.by_source.get(&source).map_or(&[], Vec::as_slice)
    }

    pub fn in_text(&self, text: &str) -> Vec<usize> {
        (0..self.values.len()).filter(|&fact| text.contains(&self.values[fact])).collect()
    }

    /// A planted line goes between two others, at a place that varies. It adds nothing to the piece's size.
    pub fn planted_in(&self, source: usize, mut text: String) -> String {
        if let Some(line) = self.lines.get(&source) {
            let from = text.floor_char_boundary(text.len() / 8 * (1 + source % 7));
            text.insert_str(
                text[from..].find('\n').map_or(text.len(), |end| from + end),
                &format!("\n{line}"),
            );
        }
        text
    }

    /// `calls` has the number of each call, and `held` for each fact how many of them had it.
    pub fn shares(&self, calls: &[usize], held: &[usize]) -> FactShares {
        let share = |origin: Option<FactOrigin>| {
            let facts =
                self.listed.iter().zip(held).filter(|(fact, _)| origin.is_none() || fact.origin == origin);
            let later = |fact: &Fact| {
                Some(calls.len() - calls.partition_point(|&call| Some(call) < fact.first_call))
                    .filter(|_| fact.origin.is_some())
            };
            let shares: Vec<f64> =
                facts.filter_map(|(fact, &held)| Some(held as f64 / later(fact)? as f64)).collect();
            (!shares.is_empty()).then(|| shares.iter().sum::<f64>() / shares.len() as f64)
        };
        FactShares {
            all: share(None),
            user: share(Some(FactOrigin::User)),
            tool_results: share(Some(FactOrigin::ToolResult)),
        }
    }
}
