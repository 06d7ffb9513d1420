//! One fit, from the request to the patch and the figures.

use ctxscope_core::budget::*;
use ctxscope_core::{Basis, Error, ErrorCode, Result};
use ctxscope_import::editing::Patch;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use crate::digest::{Digests, Request, Rereader};
use crate::{Window, write};

/// A message's index, or None for the system prompt; and a part's, or None for the whole message.
type Mark = (Option<usize>, Option<usize>);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FitInput {
    /// The number of messages, and those that differ from the last request's.
    length: usize,
    changed: Vec<usize>,
    /// The history, if it is one bare string.
    text: Option<String>,
    pinned: Vec<Mark>,
    retrieved: Vec<Mark>,
    notes: Vec<String>,
    /// In seconds since 1970.
    now: f64,
    summarizes: bool,
    calibration: Calibration,
    /// For this call alone.
    policy: Value,
    /// Tokens that a chat template was seen to add.
    unseen: i64,
    branch: Option<Branch>,
}

/// A fit's figures.
#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct FitReport {
    /// The size of the request that was passed, and of the one that is returned.
    pub before: i64,
    pub after: i64,
    /// Of `before` and `after`.
    pub basis: Basis,
    /// `after` before any correction by `observe`.
    pub counted: i64,
    /// PDFs, audio, video and other files, whose size the request does not show until `observe` learns it.
    pub unsized_blocks: usize,
    pub model: Option<String>,
    /// The budget that applied.
    pub budget: i64,
    /// The share of it that is left unused, for our counting error.
    pub margin: f64,
    /// The room until the next edit.
    pub outlook: Outlook,
    /// All that changed this request, earlier edits first.
    pub edits: Vec<EditReport>,
    /// What the caller should know, such as that the summariser failed.
    pub notices: Vec<String>,
    /// The `anthropic-beta` features that the returned request needs.
    pub betas: Vec<&'static str>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Fit {
    Done {
        patch: Patch,
        /// The items of the history's patch start with this many of the last fit's, which are left out.
        repeated: usize,
        report: Box<FitReport>,
        /// The JSON of the new state, if it has changed; for a branch, of the sub-agent's.
        state: Option<String>,
        offloads: Vec<(String, String)>,
    },
    Refused(Refusal),
}

/// A plan's sizes are near what a count gives; this many rounds close the gap.
const ROUNDS: usize = 3;

impl Window {
    /// The window's state changes only if the fit is done.
    pub async fn fit(&mut self, request: &dyn Request, input: &FitInput, caller: &Caller) -> Result<Fit> {
        let mut digests = self.digests.take().expect("the frame was set");
        digests.update(request, input.length, &input.changed, &self.options)?;
        let pieces = marked(&mut digests, input);
        let mut state = self.state.clone();
        let mut fit = self.plan(&digests, pieces, &mut state, (request, caller), input).await;
        let digests = self.digests.insert(digests);
        if let Ok(Fit::Done { state: json, patch, repeated, .. }) = &mut fit {
            *repeated = write::without_repeats(patch, digests);
            let as_json = |state: &WindowState| serde_json::to_string(state).ok();
            if input.branch.is_some() {
                *json = as_json(&state.inherited());
            } else if state != self.state {
                *json = as_json(&state);
                self.state = state;
            }
        }
        fit
    }

    async fn plan(
        &self,
        digests: &Digests,
        pieces: Vec<Piece>,
        state: &mut WindowState,
        (request, caller): (&dyn Request, &Caller),
        input: &FitInput,
    ) -> Result<Fit> {
        let frame = &digests.frame;
        let refers =
            digests.messages.iter().any(|message| message.refers_to_server).then_some("an item_reference");
        if let Some(field) = frame.server_held.or(refers) {
            return Ok(Fit::Refused(Refusal::server_held(field)));
        }
        let own_policy = (!input.policy.is_null()).then(|| Policy::parse(&input.policy)).transpose()?;
        let policy = own_policy.as_ref().unwrap_or(&self.policy);
        let api = frame.api(digests.messages.first().and_then(|first| Some(first.parts.first()?.piece.role)));
        let has_tool = |name: &&str| {
            pieces.iter().any(|piece| {
                piece.bucket() == ctxscope_core::Bucket::Tools && piece.name.as_deref() == Some(name)
            })
        };
        let fetch_tool = self.options.fetch_tool.as_deref().filter(has_tool);

        let mut whole = View::default();
        pieces.into_iter().for_each(|piece| whole.add(piece));
        let measure = |view: &mut View| {
            digests
                .measure(request, view, input.calibration.unsized_tokens)
                .inspect(|_| view.overhead += input.unseen)
        };
        measure(&mut whole)?;
        let before = whole.total();
        let Resumed { mut view, batch, reports, still_valid } = resume(whole, state, &self.options, api);
        let first = measure(&mut view)?;

        let model = digests.model.as_deref();
        let name = model.unwrap_or_default();
        let tariff = Tariff::new(&self.config, model, digests.marker());
        let setting = Setting {
            options: &self.options,
            policy,
            slots: self.options.slots()?,
            budget: self.budget(digests, &input.calibration)?,
            scale: input.calibration.scale(name),
            margin: input.calibration.margin(name, digests.meter.p90()),
            api,
            thinking: match [frame.model.as_deref().or(model), model].map(Thinking::of) {
                [Thinking::Bound, _] | [_, Thinking::Bound] if frame.drops_bound_thinking => {
                    Thinking::Removable
                }
                [_, Thinking::Bound] => Thinking::Bound,
                [thinking, _] => thinking,
            },
            thinks_manually: frame.settings.thinking_budget,
            fetch_tool,
            notes: &input.notes,
            is_cold: state
                .last_sent
                .zip(tariff.lifetime())
                .is_some_and(|(sent, lifetime)| input.now - sent > lifetime),
            summarizer: Some(caller).filter(|_| input.summarizes),
            is_replay: false,
        };
        state.last_sent = policy.stages.iter().any(|stage| stage.when() == When::Cold).then_some(input.now);

        let (texts, batches) = (Rereader::new(digests, request), state.batches);
        let mut planner = Planner::new(&mut view, state, &setting, &texts);
        still_valid.into_iter().for_each(|edits| planner.lapse(edits));
        planner.shape_frame()?;
        let mut measured = if planner.outcome.reports.is_empty() { first } else { measure(planner.view)? };
        if let Some(branch) = &input.branch {
            branch.apply(planner.view, setting.thinking);
        } else {
            planner.leave_to_provider().await?;
            for _ in 0..ROUNDS {
                let earlier = planner.outcome.reports.clone();
                planner.trim().await?;
                if planner.outcome.reports == earlier {
                    break;
                }
                measured = measure(planner.view)?;
                if !planner.is_over() {
                    break;
                }
            }
            planner.refuse_if_over();
        }
        let (counted, limit, mut outcome) = (planner.total(), planner.soft_limit(), planner.outcome);
        if let Some(refusal) = outcome.refusal.take() {
            return Ok(Fit::Refused(refusal));
        }
        if state.batches > batches {
            state.forget_before(batch, &view);
        }
        digests.sweep(&view);

        let (patch, betas) = write::patch(digests, &view, &outcome, api, input.text.as_deref());
        tariff.price(&mut outcome.reports, &view);
        if measured.unsized_blocks > 0 && input.calibration.unsized_tokens == 0 {
            outcome.notices.push("The request holds a PDF or other file whose size it does not show, so it may be far over budget. Passing each call's usage to observe corrects that.".into());
        }
        let billed = |tokens: i64| (tokens as f64 * setting.scale).round() as i64;
        let sizes = view.call_sizes();
        let report = FitReport {
            before: billed(before),
            after: billed(counted),
            basis: measured.basis,
            unsized_blocks: measured.unsized_blocks,
            counted,
            model: digests.model.clone(),
            budget: setting.budget,
            margin: setting.margin,
            outlook: Outlook::new(
                billed(limit),
                sizes.iter().map(|&size| billed(size - outcome.provider_saving)),
            ),
            edits: [reports, outcome.reports].concat(),
            notices: outcome.notices,
            betas,
        };
        Ok(Fit::Done { patch, repeated: 0, report: report.into(), state: None, offloads: outcome.offloads })
    }

    /// The budget that was set, or else the compaction threshold; and never more than the provider takes.
    fn budget(&self, digests: &Digests, calibration: &Calibration) -> Result<i64> {
        let model = digests.model.as_deref().unwrap_or_default();
        let window = self.options.context_window.map(u64::from).or_else(|| self.config.model(model)?.window);
        let output = self.options.output_tokens.map(u64::from).or(digests.frame.output_limit);
        let set = self.options.slots()?.total.map(u64::from);
        let Some(budget) = set.or(window.map(|window| Thresholds::new(window, output).compact)) else {
            return Err(Error::new(
                ErrorCode::BadInput,
                "This model's window is not known. Give a budget, or its contextWindow.",
            ));
        };
        let beside_output = window.map(|window| window.saturating_sub(output.unwrap_or(0)) as i64);
        let ceiling =
            calibration.ceiling(model).map(|counted| (counted as f64 * calibration.scale(model)) as i64);
        Ok([beside_output, ceiling].into_iter().flatten().fold(budget as i64, i64::min))
    }
}

fn marked(digests: &mut Digests, input: &FitInput) -> Vec<Piece> {
    let mut pieces = digests.pieces();
    let [pinned, retrieved] = [&input.pinned, &input.retrieved]
        .map(|marks| marks.iter().copied().collect::<rustc_hash::FxHashSet<Mark>>());
    for piece in pieces.iter_mut().filter(|piece| piece.ours.is_none() && pinned.len() + retrieved.len() > 0)
    {
        let (message, part) = (digests.origins[piece.source].0, digests.part(piece.source).address.index);
        let is_in = |marks: &rustc_hash::FxHashSet<Mark>| {
            marks.contains(&(message, None)) || marks.contains(&(message, part))
        };
        piece.is_pinned |= is_in(&pinned);
        piece.is_retrieved |= is_in(&retrieved);
    }
    pieces
}
