//! The provider's own context editing: asked for in the request, and simulated here.

use ctxscope_core::{Api, Result};
use ctxscope_import::editing::ProviderEdit;

use crate::planner::{Outcome, Planner, Setting};
use crate::policy::{Action, Stage};
use crate::pressure::Goal;
use crate::wording;

const KEPT_RESULTS: usize = 3;
const LOWEST_ANTHROPIC_COMPACTION: i64 = 50_000;

impl Planner<'_> {
    pub async fn leave_to_provider(&mut self) -> Result<()> {
        let (setting, mut due) = (self.setting, Vec::new());
        for stage in &setting.policy.stages {
            let trigger = stage.trigger.unwrap_or((self.limits.soft as f64 * setting.scale) as i64);
            let edit = match (stage.action, setting.api) {
                (Action::ProviderClear, Api::Messages) => ProviderEdit::Clear {
                    trigger,
                    keep: stage.keep_results.unwrap_or(KEPT_RESULTS),
                    except_tools: (stage
                        .except_tools
                        .iter()
                        .chain(setting.options.keep.iter().flat_map(|keep| &keep.tools))
                        .flatten()
                        .cloned())
                    .collect(),
                },
                (Action::ProviderCompact, Api::Messages | Api::Responses) => ProviderEdit::Compact {
                    trigger: if setting.api == Api::Messages {
                        trigger.max(LOWEST_ANTHROPIC_COMPACTION)
                    } else {
                        trigger
                    },
                    instructions: stage.instructions.clone(),
                },
                (Action::ProviderClear | Action::ProviderCompact, _) => {
                    self.notice("This API has no such context editing of its own, so that stage is skipped.");
                    continue;
                }
                _ => continue,
            };
            let (ProviderEdit::Clear { trigger, .. } | ProviderEdit::Compact { trigger, .. }) = edit;
            due.push((stage, (trigger as f64 / setting.scale) as i64));
            self.outcome.provider_edits.push(edit);
        }
        if due.iter().all(|&(_, trigger)| self.view.total() <= trigger) {
            return Ok(());
        }
        // The server edits a copy, and never calls the caller's summariser.
        let on_server = Setting { summarizer: None, is_replay: true, notes: &[], ..*setting };
        let (mut view, mut state) = (self.view.clone(), self.state.clone());
        let mut server = Planner::new(&mut view, &mut state, &on_server, self.texts);
        for (stage, trigger) in due {
            if server.view.total() > trigger {
                server.simulate(stage).await?;
            }
        }
        let Outcome { reports, summaries, .. } = server.outcome;
        if setting.is_replay {
            *self.view = view;
            self.outcome.reports.extend(reports);
            self.outcome.summaries.extend(summaries);
        } else {
            self.outcome.provider_saving = self.view.total() - view.total();
            self.notice("The request is sent whole, and `after` is its simulated size once the provider has edited it.");
        }
        Ok(())
    }

    async fn simulate(&mut self, stage: &Stage) -> Result<()> {
        let layout = self.layout();
        let shortfall = Goal::UTMOST.shortfall(&self.sizes(&layout));
        if stage.action == Action::ProviderCompact {
            return self
                .summarize(&Stage { by_model: Some(true), ..stage.clone() }, &layout, shortfall)
                .await;
        }
        let places = self.old_results(
            &Stage { keep_results: stage.keep_results.or(Some(KEPT_RESULTS)), ..stage.clone() },
            &layout,
        );
        self.edit_each(stage.action, &layout, places, shortfall, |planner, place| {
            planner.stub(place, wording::CLEARED_BY_PROVIDER, "")
        })
    }
}
