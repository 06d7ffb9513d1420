//! Changes around the history: tools, pinned text, and the order of the system prompt. They are made afresh on
//! each call.

use std::sync::Arc;

use ctxscope_cache::is_volatile;
use ctxscope_core::{Api, Availability, Kind, Result, Role};
use ctxscope_import::editing::shortened;
use xxhash_rust::xxh3::xxh3_64;

use crate::economics::EditReport;
use crate::piece::Piece;
use crate::planner::{Planner, Thinking};
use crate::policy::{Action, PinPlace, Stage};
use crate::pressure::{Class, Shortfall};
use crate::view::FRAMING_TOKENS;
use crate::wording::{self, Ours};

const DECLARED: Kind = Kind::Tool(Availability::Declared);

impl Planner<'_> {
    pub fn shape_frame(&mut self) -> Result<()> {
        let stages = &self.setting.policy.stages;
        let earlier = std::mem::replace(&mut self.view.changed_from, usize::MAX);
        self.reshape_tools(false)?;
        let mut pins: [Vec<&str>; 2] = Default::default();
        for stage in stages.iter().filter(|stage| stage.action == Action::Pin) {
            let mut at_end = stage.at == Some(PinPlace::End);
            if at_end && self.setting.thinking == Thinking::Bound {
                self.notice("The pinned text is in the system prompt: moving it on each call would invalidate this model's thinking.");
                at_end = false;
            }
            match &stage.text {
                Some(text) => pins[usize::from(at_end)].push(text),
                None => pins[usize::from(at_end)].extend(self.setting.notes.iter().map(String::as_str)),
            }
        }
        let [in_system, at_end] =
            pins.map(|pins| (!pins.is_empty()).then(|| format!("{}{}", wording::PIN, pins.join("\n"))));
        let mut tail = Vec::new();
        if stages.iter().any(|stage| stage.action == Action::StableFirst) {
            tail = self.put_stable_first()?;
        }
        self.pin_in_system(in_system.as_deref())?;
        tail.extend(at_end);
        self.end_with(tail)?;

        let signature = self.frame_signature(in_system.as_deref());
        if signature != self.state.frame
            && (self.state.frame != 0 || self.view.changed_from < self.view.preamble())
        {
            self.broken_from = 0;
        }
        self.state.frame = signature;
        self.view.changed_from =
            if self.setting.is_replay { self.view.changed_from.min(earlier) } else { earlier };
        Ok(())
    }

    /// 0 if nothing is changed. Trimming tools is a batch of its own, so it is no part of this.
    fn frame_signature(&self, pin: Option<&str>) -> u32 {
        pin.map_or(0, |pin| xxh3_64(pin.as_bytes()) as u32 & !1) | u32::from(self.outcome.sorts_tools)
    }

    pub(crate) fn trim_tools(&mut self, stage: &Stage, mut shortfall: Shortfall) -> Result<()> {
        if !shortfall.wants(Class::Tools) {
            return Ok(());
        }
        if stage.action == Action::ShortenTools {
            if std::mem::replace(&mut self.state.short_tools, true) {
                return Ok(());
            }
        } else if matches!(self.setting.api, Api::Messages | Api::Responses) {
            let pieces = || self.view.pieces.iter();
            for tool in
                pieces().filter(|piece| piece.kind == DECLARED && piece.is_editable && !stage.excepts(piece))
            {
                let is_used = tool.name.as_deref() == self.setting.fetch_tool
                    || pieces().any(|call| call.kind == Kind::ToolCall && call.name == tool.name);
                if !is_used && shortfall.wants(Class::Tools) {
                    shortfall.shed(Class::Tools, tool.tokens);
                    self.state.deferred_tools.extend(tool.name.clone());
                }
            }
        } else {
            self.notice("Tools are not deferred: only the Anthropic and OpenAI Responses APIs can load them on demand.");
        }
        if self.reshape_tools(true)? {
            self.broken_from = 0;
        }
        Ok(())
    }

    /// Shortens and defers as the state says. Returns whether that changed anything.
    fn reshape_tools(&mut self, is_new: bool) -> Result<bool> {
        if !self.state.short_tools && self.state.deferred_tools.is_empty() {
            return Ok(false);
        }
        let mut tools = self.view.pieces[..self.view.preamble()].to_vec();
        let mut saved = [None; 2];
        for piece in tools.iter_mut().filter(|piece| piece.kind == DECLARED) {
            let before = piece.tokens;
            let is_deferred = piece.is_editable
                && piece.name.as_ref().is_some_and(|name| self.state.deferred_tools.contains(name));
            if is_deferred {
                (piece.kind, piece.tokens) = (Kind::Tool(Availability::Deferred), 0);
            } else if self.state.short_tools && piece.made.is_none() {
                let long = self.texts.text(piece.source)?;
                let short = serde_json::from_str(&long)
                    .map_or(long.clone(), |definition| shortened(&definition).to_string());
                if short == long {
                    continue;
                }
                let tokens = before * self.texts.count(&short)? / self.texts.count(&long)?.max(1);
                *piece = piece.rewritten(short.into(), tokens);
            } else {
                continue;
            }
            *saved[usize::from(is_deferred)].get_or_insert(0) += before - piece.tokens;
        }
        let reports = [Action::ShortenTools, Action::DeferTools].into_iter().zip(saved);
        self.outcome
            .reports
            .extend(reports.filter_map(|(action, saved)| Some(EditReport::of_frame(action, is_new, saved?))));
        if saved != [None; 2] {
            self.view.change_from(0, |pieces| _ = pieces.splice(..tools.len(), tools));
        }
        Ok(saved != [None; 2])
    }

    /// Sorts the tools, and takes the later system blocks that change from call to call out. Returns those.
    fn put_stable_first(&mut self) -> Result<Vec<String>> {
        self.outcome.sorts_tools = true;
        let tools = self.view.pieces.iter().take_while(|piece| matches!(piece.kind, Kind::Tool(_))).count();
        if !self.view.pieces[..tools].is_sorted_by_key(|piece| &piece.name) {
            self.view.change_from(0, |pieces| pieces[..tools].sort_by(|a, b| a.name.cmp(&b.name)));
            self.outcome.reports.push(EditReport::of_frame(
                Action::StableFirst,
                self.state.frame & 1 == 0,
                0,
            ));
        }
        let system = (0..self.view.preamble()).filter(|&place| self.view.pieces[place].kind == Kind::System);
        let mut moved = Vec::new();
        for place in system
            .skip(1)
            .filter(|_| self.setting.thinking != Thinking::Bound)
            .collect::<Vec<_>>()
            .into_iter()
            .rev()
        {
            let (piece, text) = (&self.view.pieces[place], self.text(place)?);
            if piece.is_editable
                && piece.ours.is_none()
                && !piece.is_pinned
                && !piece.is_retrieved
                && is_volatile(&text)
            {
                moved.insert(0, format!("{}{text}", wording::MOVED));
                self.view.change_from(place, |pieces| _ = pieces.remove(0));
            }
        }
        if moved.is_empty() {
            // A fitted request has them at its end already.
            let earlier = (0..self.view.pieces.len())
                .filter(|&place| self.view.pieces[place].ours == Some(Ours::Moved));
            moved = earlier.map(|place| self.text(place)).collect::<Result<_>>()?;
        }
        Ok(moved)
    }

    fn pin_in_system(&mut self, text: Option<&str>) -> Result<()> {
        let Some(text) = text else { return Ok(()) };
        let end = self.view.preamble();
        let pinned = self.view.pieces[..end].iter().position(|piece| piece.ours == Some(Ours::Pin));
        if pinned.is_none_or(|place| self.view.pieces[place].text != xxh3_64(text.as_bytes())) {
            let piece = Piece::inserted(Role::System, Arc::from(text), self.texts.count(text)?);
            self.outcome.reports.push(EditReport::of_frame(
                Action::Pin,
                self.frame_signature(Some(text)) != self.state.frame,
                -piece.tokens,
            ));
            self.view.change_from(pinned.unwrap_or(end), |pieces| {
                _ = pieces.splice(..usize::from(pinned.is_some()), [piece])
            });
        }
        Ok(())
    }

    /// Makes `texts` the last user messages, in place of those that an earlier call ended with.
    fn end_with(&mut self, texts: Vec<String>) -> Result<()> {
        if texts.is_empty() {
            return Ok(());
        }
        let is_tail =
            |piece: &Piece| piece.role == Role::User && matches!(piece.ours, Some(Ours::Pin | Ours::Moved));
        let pieces = &self.view.pieces;
        let end = pieces.iter().rposition(|piece| piece.role != Role::Assistant).map_or(0, |last| last + 1);
        let first = pieces.iter().position(is_tail).unwrap_or(end);
        let new = texts.iter().map(|text| {
            Ok(Piece::inserted(Role::User, Arc::from(&**text), self.texts.count(text)? + FRAMING_TOKENS))
        });
        let new = new.collect::<Result<Vec<_>>>()?;
        if pieces[first..end].iter().map(|piece| piece.text).eq(new.iter().map(|piece| piece.text)) {
            return Ok(());
        }
        let before = self.view.total();
        let action = if new[0].ours == Some(Ours::Pin) { Action::Pin } else { Action::StableFirst };
        self.view.change_from(first, |pieces| {
            let prefill = pieces.split_off(end - first);
            pieces.retain(|piece| !is_tail(piece));
            pieces.extend(new.into_iter().chain(prefill));
        });
        self.outcome.reports.push(EditReport::of_frame(action, false, before - self.view.total()));
        Ok(())
    }
}
