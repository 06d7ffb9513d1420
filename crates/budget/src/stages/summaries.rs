//! Stages that put a summary in place of history, and the running notes that can serve as one.

use ctxscope_core::mask::mask_start;
use ctxscope_core::{Result, Role};

use crate::calibration::share_that_fits;
use crate::caller::{Purpose, Summarizer, SummaryRequest};
use crate::extract::{Passage, extract};
use crate::layout::{Layout, Unit};
use crate::piece::Key;
use crate::planner::Planner;
use crate::policy::{Action, Stage, SummarySource, When};
use crate::pressure::Shortfall;
use crate::wording::{self, Ours};

/// A window that needs another summary within this many calls was full again at once.
const AT_ONCE: usize = 1;
const RETRIES_WHEN_TOO_LONG: usize = 3;
/// A summary may take this share of the room for history, up to a limit.
const SUMMARY_SHARE: i64 = 5;
const LONGEST_SUMMARY: i64 = 12_000;
const HEADING_TOKENS: i64 = 110;
/// No model call is worth making for less.
const SHORTEST_SUMMARY: i64 = 30;
const NOTES_AFTER: i64 = 10_000;
const NOTES_EVERY: i64 = 5_000;

/// A summary to be written.
struct Brief<'s> {
    stage: &'s Stage,
    purpose: Purpose,
    /// What the summariser reads, oldest first.
    entries: Vec<String>,
    /// What an extract is picked from.
    passages: Vec<Passage>,
    max_tokens: i64,
    /// The most that there is room for, should the summariser run over.
    room: i64,
}

impl<'a> Planner<'a> {
    /// None if there is none, or its breaker is open.
    pub(super) fn summarizer(&self) -> Option<&'a dyn Summarizer> {
        self.setting.summarizer.filter(|_| !self.state.is_breaker_open())
    }

    fn allowance(&self, stage: &Stage, layout: &Layout) -> i64 {
        stage.max_tokens.unwrap_or(
            ((self.limits.soft - self.sizes(layout).floor) / SUMMARY_SHARE).clamp(0, LONGEST_SUMMARY),
        )
    }

    fn place_of(&self, key: Option<Key>) -> Option<usize> {
        self.view.pieces.iter().rposition(|piece| Some(piece.key) == key)
    }

    /// The last piece of the latest reply, which no stub replaces.
    fn latest_reply(&self) -> Option<Key> {
        self.view
            .pieces
            .iter()
            .rfind(|piece| piece.role == Role::Assistant && !piece.is_thinking())
            .map(|piece| piece.key)
    }

    pub(crate) async fn summarize(
        &mut self,
        stage: &Stage,
        layout: &Layout,
        mut shortfall: Shortfall,
    ) -> Result<()> {
        let source = stage.source.unwrap_or(SummarySource::Summary);
        let purpose = if stage.action == Action::Summarize { Purpose::Summary } else { Purpose::Handoff };
        let mut units = self.removable(stage, layout);
        let mut notes: Vec<&str> = self.setting.notes.iter().map(String::as_str).collect();
        let running = self.state.running_notes.clone();
        let noted = self.place_of(self.state.noted);
        if source == SummarySource::Notes {
            units.retain(|unit| noted.is_some_and(|noted| unit.places.start <= noted) && !running.is_empty());
        } else if source == SummarySource::Both && noted.is_some() && !running.is_empty() {
            notes.push(&running);
        }
        let notes = if notes.is_empty() {
            String::new()
        } else {
            format!("{}{}", wording::NOTES_HEADING, notes.join("\n"))
        };
        let (allowance, fixed) = (self.allowance(stage, layout), HEADING_TOKENS + self.texts.count(&notes)?);
        if stage.action == Action::Summarize && stage.from_turn.is_none() {
            shortfall.reserve(allowance + fixed);
            units = self.oldest(units, layout, shortfall);
        }
        let removed: i64 = units.iter().map(|unit| unit.tokens).sum();
        let is_ours = |unit: &&Unit| self.view.pieces[unit.places.start].ours == Some(Ours::Edit);
        let has_news = !units.iter().all(is_ours);
        if removed <= fixed || (!has_news && stage.when() != When::LastResort) {
            return Ok(());
        }
        if source == SummarySource::Notes {
            let heading = wording::summary_heading(Purpose::Notes, self.setting.summarizer.is_none());
            return self.cut(stage.action, layout, &units, &heading, &(running + &notes)).map(drop);
        }

        // A later stage may yet make room, so only the last resort is held to what is free now.
        let free = self.limits.soft - (self.total() - removed) - fixed;
        let room = (removed - fixed - SHORTEST_SUMMARY).min(if stage.when() == When::LastResort {
            free
        } else {
            free.max(allowance)
        });
        let span = || units[0].places.start..units[units.len() - 1].places.end;
        let places = || units.iter().flat_map(|unit| unit.places.clone());
        // The summariser also reads the user's messages that stay, without which the steps make little sense.
        let with_prompts = span().filter(|&place| self.view.pieces[place].is_prompt()).chain(places());
        let mut read: Vec<usize> = with_prompts.chain(self.prompt_before(span().start)).collect();
        read.sort();
        read.dedup();
        let brief = Brief {
            stage,
            purpose,
            entries: if has_news && self.is_by_model(stage) {
                self.transcript(read.into_iter())?
            } else {
                Vec::new()
            },
            passages: self.passages(places())?,
            max_tokens: allowance.min(room).min(removed * 2 / 3).max(0),
            room,
        };
        let (summary, is_extract) = self.write(brief, layout).await?;
        self.cut(
            stage.action,
            layout,
            &units,
            &wording::summary_heading(purpose, is_extract),
            &(summary + &notes),
        )
        .map(drop)
    }

    fn prompt_before(&self, place: usize) -> Option<usize> {
        self.view.pieces[..place].iter().rposition(|piece| piece.is_prompt())
    }

    pub(crate) async fn take_notes(&mut self, stage: &Stage, layout: &Layout) -> Result<()> {
        let pieces = &self.view.pieces;
        let summary =
            || pieces.iter().rposition(|piece| piece.ours == Some(Ours::Edit) && piece.role == Role::User);
        let noted = self.place_of(self.state.noted).or_else(|| self.state.noted.and_then(|_| summary()));
        let Some(end) = self.place_of(self.latest_reply()).map(|reply| reply + 1) else { return Ok(()) };
        let new = noted.map_or(self.view.preamble(), |noted| noted + 1).min(end)..end;
        let tokens: i64 = pieces[new.clone()].iter().map(|piece| piece.tokens).sum();
        let every =
            stage.every_tokens.unwrap_or(NOTES_EVERY.min((self.limits.soft - self.sizes(layout).floor) / 3));
        if tokens == 0
            || tokens
                < if noted.is_some() { every } else { every.max(stage.after_tokens.unwrap_or(NOTES_AFTER)) }
        {
            return Ok(());
        }
        // Notes whose place is nowhere in the history are another conversation's.
        let old = if noted.is_some() { self.state.running_notes.clone() } else { String::new() };
        let max_tokens = stage.max_tokens.unwrap_or(self.allowance(stage, layout) * 2 / 3);
        let mut brief = Brief {
            stage,
            purpose: Purpose::Notes,
            entries: if self.is_by_model(stage) { self.transcript(new.clone())? } else { Vec::new() },
            passages: self.passages(new)?,
            max_tokens,
            room: max_tokens * 2,
        };
        if !brief.entries.is_empty() && !old.is_empty() {
            brief.entries.insert(0, format!("Notes so far:\n{old}"));
        }
        brief.passages.insert(0, Passage::of_extract(old));
        self.state.running_notes = self.write(brief, layout).await?.0;
        self.state.noted = self.latest_reply();
        Ok(())
    }

    fn is_by_model(&self, stage: &Stage) -> bool {
        self.setting.summarizer.is_some() || (self.setting.is_replay && stage.by_model == Some(true))
    }

    /// Returns the text, and whether it is an extract.
    async fn write(&mut self, mut brief: Brief<'_>, layout: &Layout) -> Result<(String, bool)> {
        let is_worth_a_call = !brief.entries.is_empty() && brief.max_tokens >= SHORTEST_SUMMARY;
        if let Some(summarizer) = self.summarizer().filter(|_| is_worth_a_call) {
            let keeps_backlog = brief.purpose != Purpose::Notes;
            let history = brief.entries.join("\n\n");
            if keeps_backlog && !self.state.backlog.is_empty() {
                brief.entries.insert(0, self.state.backlog.clone());
            }
            match self.ask(summarizer, &brief).await? {
                Ok(summary) => {
                    if keeps_backlog {
                        self.state.backlog.clear();
                        self.count_refill(layout);
                    }
                    return Ok((summary, false));
                }
                Err(cause) => {
                    let cause = mask_start(&cause, 200).0;
                    self.notice(&format!("The summariser failed, so an extract stands in, and the text is kept for its next call: {cause}"));
                    self.strike(true);
                    if keeps_backlog {
                        self.state.backlog.extend([&history, "\n\n"]);
                    }
                }
            }
        }
        if self.setting.summarizer.is_some() && self.summarizer().is_none() {
            self.notice("The breaker is open, after three summaries in a row that failed or left no room. Extracts stand in until it is reset.");
        }
        let lines = extract(&brief.passages, brief.max_tokens, i32::MIN, self.texts)?;
        if is_worth_a_call && self.setting.summarizer.is_none() {
            let read = self.texts.count(&wording::prompt(
                brief.purpose,
                &brief.entries.join("\n\n"),
                brief.max_tokens,
                None,
            ))?;
            self.outcome.summaries.push((read, self.texts.count(&lines)?));
            self.notice("Its summaries are priced as a model's, but extracts stand in for them, so a model may keep other facts.");
        }
        Ok((lines, true))
    }

    /// The inner error is why the summariser gave nothing usable.
    async fn ask(
        &mut self,
        summarizer: &dyn Summarizer,
        brief: &Brief<'_>,
    ) -> Result<std::result::Result<String, String>> {
        let Brief { purpose, max_tokens, .. } = *brief;
        let mut text = brief.entries.join("\n\n");
        for retries in (0..=RETRIES_WHEN_TOO_LONG).rev() {
            let prompt = wording::prompt(purpose, &text, max_tokens, brief.stage.instructions.as_deref());
            let read = if self.setting.is_replay { self.texts.count(&prompt)? } else { 0 };
            let request = SummaryRequest { purpose, prompt, text: text.clone(), max_tokens };
            let cause = match summarizer.summarize(request).await {
                Ok(summary) => {
                    let (summary, written) = (summary.trim(), self.texts.count(&summary)?);
                    self.outcome.summaries.push((read, written));
                    return Ok(match written {
                        _ if summary.is_empty() => Err("it returned nothing.".into()),
                        _ if written > brief.room.max(max_tokens) => {
                            Err(format!("it wrote about {written} tokens, and {max_tokens} were asked for."))
                        }
                        _ => Ok(summary.to_owned()),
                    });
                }
                Err(cause) => cause,
            };
            let Some(share) = share_that_fits(&cause).filter(|_| retries > 0) else { return Ok(Err(cause)) };
            // Its own prompt was too long, so the oldest part is given as an extract.
            let excess = text.ceil_char_boundary((text.len() as f64 * (1.0 - share) * 1.15) as usize);
            let (oldest, rest) = text.split_at(text[excess..].find('\n').map_or(excess, |end| excess + end));
            let passage = Passage::new(String::new(), oldest.to_owned(), 0);
            text = extract(&[passage], oldest.len() as i64 / 40, i32::MIN, self.texts)? + rest;
        }
        unreachable!("the last try returns")
    }

    fn count_refill(&mut self, layout: &Layout) {
        let calls_since = |place| layout.steps().filter(|step| step.places.start > place).count();
        let is_refilled =
            self.place_of(self.state.summarized).is_some_and(|place| calls_since(place) <= AT_ONCE);
        self.strike(is_refilled);
        self.state.summarized = self.latest_reply();
    }

    /// One fit counts once, however many of its stages summarise.
    fn strike(&mut self, is_strike: bool) {
        if !std::mem::replace(&mut self.has_summarized, true) {
            self.state.strikes = if is_strike { self.state.strikes + 1 } else { 0 };
        }
    }
}
