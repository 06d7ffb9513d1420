//! One pass of the planner over a request, from its digests to the patch and the figures.

use ctxscope_core::{Basis, Bucket, Error, Result};
use ctxscope_import::editing::Patch;
use ctxscope_tokenize::Measure;
use rustc_hash::FxHashSet;
use serde::Serialize;
use ts_rs::TS;

use crate::branch::Branch;
use crate::calibration::Calibration;
use crate::economics::{EditReport, Tariff};
use crate::limits::{Outlook, Thresholds};
use crate::planner::{Planner, Setting, Thinking};
use crate::planner_state::PlannerState;
use crate::policy::{Policy, When};
use crate::refusal::Refusal;
use crate::resume::{Resumed, resume};
use crate::view::View;
use crate::window::digest::{Digests, Rereader};
use crate::window::request::{Mark, Request};
use crate::window::settings::WindowSettings;
use crate::window::write;

/// A plan's sizes are near what a count gives; this many rounds close the gap.
const ROUNDS: usize = 3;
const UNSIZED_NOTICE: &str = "The request holds a PDF or other file whose size it does not show, so it may be far over \
    budget. Passing each call's usage to observe corrects that.";

/// A fit's figures.
#[derive(Debug, Clone, Serialize, TS)]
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

pub struct Attempt<'a> {
    pub settings: &'a WindowSettings,
    pub policy: &'a Policy,
    pub request: &'a dyn Request,
    pub digests: &'a Digests,
    pub pinned: &'a [Mark],
    pub retrieved: &'a [Mark],
    pub notes: &'a [String],
    pub calibration: &'a Calibration,
    /// In seconds since 1970.
    pub now: f64,
    /// Tokens that a chat template was seen to add.
    pub unseen: i64,
    pub branch: Option<&'a Branch>,
}

pub struct Plan {
    pub patch: Patch,
    pub report: FitReport,
    /// Texts for the store, by ID.
    pub offloads: Vec<(String, String)>,
}

impl Attempt<'_> {
    pub async fn plan(&self, state: &mut PlannerState) -> Result<std::result::Result<Plan, Refusal>> {
        let digests = self.digests;
        if let Some(field) = digests.server_held() {
            return Ok(Err(Refusal::server_held(field)));
        }
        let tariff = Tariff::new(&self.settings.counting.config, digests.model.as_deref(), digests.marker());
        let mut whole = self.whole_view();
        let setting = self.setting(&whole, state, &tariff)?;
        self.measure(&mut whole)?;
        let before = whole.total();

        let Resumed { mut view, batch, reports, still_valid } =
            resume(whole, state, setting.options, setting.api);
        let mut measured = self.measure(&mut view)?;
        let acts_on_pauses = self.policy.stages.iter().any(|stage| stage.when() == When::Cold);
        state.last_sent = acts_on_pauses.then_some(self.now);
        let batches_before = state.batches;
        let texts = Rereader::new(digests, self.request);
        let mut planner = Planner::new(&mut view, state, &setting, &texts);
        if let Some(edits) = still_valid {
            planner.lapse(edits);
        }
        self.edit(&mut planner, setting.thinking, &mut measured).await?;
        let (counted, limit, mut outcome) = (planner.total(), planner.soft_limit(), planner.outcome);
        if let Some(refusal) = outcome.refusal.take() {
            return Ok(Err(refusal));
        }
        if state.batches > batches_before {
            state.forget_before(batch, &view.pieces);
        }
        digests.sweep(&view);

        let (patch, betas) = write::patch(digests, &view, &outcome, setting.api, self.request.bare_text());
        tariff.price(&mut outcome.reports, &view);
        if measured.unsized_blocks > 0 && self.calibration.unsized_tokens == 0 {
            outcome.notices.push(UNSIZED_NOTICE.into());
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
        Ok(Ok(Plan { patch, report, offloads: outcome.offloads }))
    }

    /// Makes the new edits, and keeps `measured` up with them.
    async fn edit(
        &self,
        planner: &mut Planner<'_>,
        thinking: Thinking,
        measured: &mut Measure,
    ) -> Result<()> {
        planner.shape_frame()?;
        if !planner.outcome.reports.is_empty() {
            *measured = self.measure(planner.view)?;
        }
        if let Some(branch) = self.branch {
            branch.apply(planner.view, thinking);
            return Ok(());
        }
        planner.leave_to_provider().await?;
        for _ in 0..ROUNDS {
            let earlier = planner.outcome.reports.clone();
            planner.trim().await?;
            if planner.outcome.reports == earlier {
                break;
            }
            *measured = self.measure(planner.view)?;
            if !planner.is_over() {
                break;
            }
        }
        planner.refuse_if_over();
        Ok(())
    }

    fn measure(&self, view: &mut View) -> Result<Measure> {
        let measure = self.digests.measure(self.request, view, self.calibration.unsized_tokens)?;
        view.overhead += self.unseen;
        Ok(measure)
    }

    /// The request as it was passed, with the caller's marks.
    fn whole_view(&self) -> View {
        let [pinned, retrieved] =
            [self.pinned, self.retrieved].map(|marks| FxHashSet::from_iter(marks.iter().copied()));
        let mut view = View::default();
        for mut piece in self.digests.pieces() {
            if piece.ours.is_none() {
                let (message, _) = self.digests.origins[piece.source];
                let is_in = |marks: &FxHashSet<Mark>| {
                    marks.contains(&(message, None)) || marks.contains(&(message, piece.address.index))
                };
                piece.is_pinned |= is_in(&pinned);
                piece.is_retrieved |= is_in(&retrieved);
            }
            view.add(piece);
        }
        view
    }

    fn setting(&self, whole: &View, state: &PlannerState, tariff: &Tariff) -> Result<Setting<'_>> {
        let (digests, options) = (self.digests, &self.settings.options);
        let model = digests.model.as_deref().unwrap_or_default();
        let has_tool = |name: &&str| {
            whole
                .pieces
                .iter()
                .any(|piece| piece.bucket() == Bucket::Tools && piece.name.as_deref() == Some(name))
        };
        let idle = state.last_sent.map(|sent| self.now - sent);
        Ok(Setting {
            options,
            policy: self.policy,
            slots: options.slots()?,
            budget: self.budget()?,
            scale: self.calibration.scale(model),
            margin: self.calibration.margin(model, digests.meter.p90()),
            api: digests.api(),
            thinking: self.thinking(),
            thinks_manually: digests.frame.settings.thinking_budget,
            fetch_tool: options.fetch_tool.as_deref().filter(has_tool),
            notes: self.notes,
            is_cold: idle.zip(tariff.lifetime()).is_some_and(|(idle, lifetime)| idle > lifetime),
            summarizer: self.settings.summarizer.as_deref(),
            is_replay: false,
        })
    }

    /// Thinking is bound if it is for the model that the request names, or for the one that it is counted as.
    fn thinking(&self) -> Thinking {
        let (frame, counted_as) = (&self.digests.frame, self.digests.model.as_deref());
        let named = Thinking::of(frame.model.as_deref().or(counted_as));
        if named != Thinking::Bound && Thinking::of(counted_as) != Thinking::Bound {
            named
        } else if frame.drops_bound_thinking {
            Thinking::Removable
        } else {
            Thinking::Bound
        }
    }

    /// The budget that was set, or else the compaction threshold; and never more than the provider takes.
    fn budget(&self) -> Result<i64> {
        let (options, config) = (&self.settings.options, &self.settings.counting.config);
        let model = self.digests.model.as_deref().unwrap_or_default();
        let window = options.context_window.map(u64::from).or_else(|| config.model(model)?.window);
        let output = options.output_tokens.map(u64::from).or(self.digests.frame.output_limit);
        let set = options.slots()?.total.map(u64::from);
        let Some(budget) = set.or(window.map(|window| Thresholds::new(window, output).compact)) else {
            return Err(Error::bad_input(
                "This model's window is not known. Give a budget, or its contextWindow.",
            ));
        };
        let beside_output = window.map(|window| window.saturating_sub(output.unwrap_or(0)) as i64);
        let scale = self.calibration.scale(model);
        let ceiling = self.calibration.ceiling(model).map(|counted| (counted as f64 * scale) as i64);
        Ok([beside_output, ceiling].into_iter().flatten().fold(budget as i64, i64::min))
    }
}
